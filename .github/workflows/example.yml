# Builds example/ for release with the real SDKs, and runs its self-test on an emulator and a simulator.
name: Example

on:
  push:
    branches: [main]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

env:
  EXPO_NO_TELEMETRY: 1
  # The app starts its self-test at launch.
  EXPO_PUBLIC_SELF_TEST: 1

jobs:
  android:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v6
      - uses: actions/setup-node@v6
        with:
          node-version: 22
      - uses: actions/setup-java@v5
        with:
          distribution: temurin
          java-version: 17
      - run: scripts/example
      - name: Build
        working-directory: example
        run: |
          npx expo prebuild --platform android --no-install
          cd android
          # A release build's lint overflows the 512 MiB of metaspace that Expo's template allows.
          ./gradlew :app:assembleRelease --no-daemon -PreactNativeArchitectures=x86_64 \
            -Pandroid.enableMinifyInReleaseBuilds=true -Dorg.gradle.jvmargs='-Xmx4g -XX:MaxMetaspaceSize=1g'
      # The emulator does not start with less than 7.2 GiB free, and a runner promises only 14 GB before the build.
      - name: Make room for the emulator
        run: sudo rm -rf ~/.gradle/caches "$ANDROID_HOME/ndk" /usr/share/dotnet
      - name: Let the emulator use KVM
        run: sudo chmod a+rw /dev/kvm
      - name: Self-test
        uses: reactivecircus/android-emulator-runner@v2
        timeout-minutes: 25
        with:
          api-level: 35
          arch: x86_64
          # This action gives each line a shell of its own.
          script: .github/self-test android
      - name: Show the emulator's log
        if: failure()
        run: tail -n 2000 build/device.log

  ios:
    runs-on: macos-26
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v6
      - uses: actions/setup-node@v6
        with:
          node-version: 22
      - run: scripts/example
      - name: Build
        working-directory: example
        run: |
          npx expo prebuild --platform ios --no-install
          cd ios
          pod install
          xcodebuild -quiet -workspace OutboxExample.xcworkspace -scheme OutboxExample -configuration Release \
            -destination 'generic/platform=iOS Simulator' -derivedDataPath derived ARCHS=arm64 build
      - name: Boot a simulator
        run: xcrun simctl bootstatus 'iPhone 17' -b
      - name: Self-test
        timeout-minutes: 25
        run: .github/self-test ios
      - name: Show the app's log
        if: failure()
        run: tail -n 2000 build/device.log
