require "json"

package = JSON.parse(File.read(File.join(__dir__, "..", "package.json")))

# A pod of its own, which only Expo's autolinking finds, so that other apps need no ExpoModulesCore.
Pod::Spec.new do |s|
  s.name = "ReactNativeOutboxExpo"
  s.version = package["version"]
  s.summary = "Passes an Expo app's background session events to Outbox"
  s.license = package["license"]
  s.authors = "The Outbox authors"
  s.homepage = "https://www.npmjs.com/package/#{package["name"]}"
  s.source = { git: "" } # Autolinking installs it by path.
  s.platforms = { ios: min_ios_version_supported }
  s.swift_version = "5.9"
  s.static_framework = true
  s.source_files = "*.swift"
  s.pod_target_xcconfig = { "DEFINES_MODULE" => "YES" }

  s.dependency "ExpoModulesCore"
  s.dependency "react-native-outbox"
end
