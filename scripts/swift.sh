# SwiftPM for the app suite, after lib.sh.
# shellcheck shell=bash

# Debian 12 has no Swift. This unpacks Debian 13's with all that it needs, and wraps it to see that as /usr.
unpack_swift() {
  local apt=$1/apt mirror package options
  [[ -x $1/bin/swift ]] && return
  say "Unpacking Debian 13's Swift"
  rm -rf "$1" && mkdir -p "$1/bin" "$apt"/{lists,archives}/partial && touch "$apt/status" || return
  # shellcheck disable=SC2016 # The variable is apt's.
  mirror=$(apt-get indextargets --no-release-info --format '$(REPO_URI)' | grep '/debian/$' | sed -n 1p) || return
  echo "deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $mirror trixie main" >"$apt/sources.list"
  options=(-qq -o Dir::Etc::SourceList="$apt/sources.list" -o Dir::Etc::SourceParts=- -o Dir::State::Lists="$apt/lists"
    -o Dir::State::Status="$apt/status" -o Dir::Cache="$apt")
  apt-get "${options[@]}" update &&
    apt-get "${options[@]}" install --download-only --no-install-recommends swiftlang libc6-dev libstdc++-14-dev || return
  for package in "$apt"/archives/*.deb; do dpkg -x "$package" "$1" || return; done
  rm -r "$apt"
  printf '#!/bin/sh\nexec bwrap --dev-bind / / --ro-bind "%s/usr" /usr /usr/libexec/swift/bin/swift "$@"\n' "$1" >"$1/bin/swift"
  chmod +x "$1/bin/swift"
}

need_swift() {
  command -v swift >/dev/null && return
  need_packages bubblewrap debian-archive-keyring
  alone swift unpack_swift "$TOOLS/swift" || skip "could not unpack Swift; put Swift 6's swift on PATH"
  PATH=$PATH:$TOOLS/swift/bin
  swift --version &>/dev/null || skip "bubblewrap cannot run Swift here; put Swift 6's swift on PATH"
}
