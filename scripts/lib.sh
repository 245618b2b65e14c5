# Shared by the scripts. Sourcing it moves to the project's root.
# shellcheck shell=bash
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."
ROOT=$PWD
TOOLS=$ROOT/build/tools
TARBALL=$ROOT/build/package.tgz
JOBS=$(getconf _NPROCESSORS_ONLN)
# The exit code of a suite whose toolchain cannot be installed.
SKIPPED=77
BUILD_PACKAGES=(g++ ccache cmake ninja-build libsqlite3-dev libcurl4-openssl-dev nlohmann-json3-dev libcli11-dev libfmt-dev)
TEST_PACKAGES=(libgtest-dev libgmock-dev librapidcheck-dev zlib1g-dev)
# LLVM's tools put names in a stack trace.
SANITIZER_PACKAGES=(clang-19 libclang-rt-19-dev llvm-19)
OPTIMISED=(-DCMAKE_BUILD_TYPE=Release -DCMAKE_CXX_FLAGS_RELEASE="-O2 -DNDEBUG")
# With sanitizers on, Clang compiles in half of GCC's time.
DEBUG=(-DCMAKE_BUILD_TYPE=Debug -DCMAKE_CXX_COMPILER=clang++-19 -DOUTBOX_BUILD_TESTS=ON -DOUTBOX_INSTALL=OFF)
# CI never rebuilds, and has other work for its second core.
[[ -z ${CI:-} ]] || DEBUG+=(-DOUTBOX_BATCH=0)
# Lets ccache share objects between checkouts.
export CCACHE_BASEDIR=$ROOT CCACHE_NOHASHDIR=1

say() { printf '\n== %s\n' "$*" >&2; }

skip() {
  echo "cannot go on: $*" >&2
  exit "$SKIPPED"
}

# alone NAME COMMAND...: suites run side by side, and take turns at what they share.
alone() {
  mkdir -p "$TOOLS"
  (flock 9 && "${@:2}" 9>&-) 9>"$TOOLS/$1.lock"
}

# Installs the Debian packages that are missing. False if that is not possible.
install_packages() { alone apt install_missing_packages "$@"; }

install_missing_packages() {
  local missing=() package sudo=()
  if ! command -v apt-get >/dev/null; then
    echo "There is no apt-get here. These Debian packages, or their equals, are needed: $*" >&2
    return 1
  fi
  for package in "$@"; do
    [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] || missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  say "Installing ${missing[*]}"
  ((EUID == 0)) || sudo=(sudo)
  "${sudo[@]}" apt-get update -qq >&2 &&
    "${sudo[@]}" env DEBIAN_FRONTEND=noninteractive apt-get -o DPkg::Lock::Timeout=300 install -y -qq \
      --no-install-recommends "${missing[@]}" >/dev/null
}

need_packages() { install_packages "$@" || skip "could not install: $*"; }

install_python_tools() {
  cmp -s tests/requirements.txt "$1/requirements.txt" && return
  say "Installing the Python tools"
  install_packages python3 python3-venv && python3 -m venv --clear "$1" &&
    "$1/bin/pip" install -q --no-compile --disable-pip-version-check -r tests/requirements.txt && cp tests/requirements.txt "$1/"
}

# Puts pytest and the Python linters on PATH.
need_python_tools() {
  alone python install_python_tools "$TOOLS/python" || skip "could not install tests/requirements.txt"
  PATH=$TOOLS/python/bin:$PATH
}

install_conda_package() {
  [[ $(cat "$1/.spec" 2>/dev/null) == "$2" ]] && return
  say "Installing $2"
  rm -rf "$1" && micromamba create -q -y -p "$1" -c conda-forge "$2" >/dev/null && echo "$2" >"$1/.spec"
}

# need_conda NAME SPEC: installs a conda-forge package under build/tools/NAME, and puts its programs on PATH.
need_conda() {
  alone conda install_conda_package "$TOOLS/$1" "$2" || skip "could not install $2 from conda-forge with micromamba"
  PATH=$PATH:$TOOLS/$1/bin
}

# Builds build/tools/tusd.
need_tusd() {
  command -v go >/dev/null || need_conda go go
  # Unoptimised, Go's own library compiles in half the time.
  alone tusd env CGO_ENABLED=0 go build -C tests/harness/tusd_server -buildvcs=false -gcflags='all=-N -l' -o "$TOOLS/tusd" . ||
    skip "could not build tusd"
}

need_jdk() {
  command -v javac >/dev/null || need_packages default-jdk-headless
  JAVA_HOME=$(dirname "$(dirname "$(readlink -f "$(command -v javac)")")")
  export JAVA_HOME
}

install_aar() {
  [[ -d $1 ]] && return
  say "Fetching $2"
  rm -rf "$1.part"
  mvn -B -q org.apache.maven.plugins:maven-dependency-plugin:3.8.1:copy -Dartifact="$2" -DoutputDirectory="$1.part" >&2 &&
    unzip -q "$1.part"/*.aar -d "$1.part" && rm "$1.part"/*.aar && mv "$1.part" "$1"
}

# need_aar GROUP:NAME:VERSION[:CLASSIFIER]: unpacks an Android library from Maven as build/tools/aar/NAME-VERSION.
need_aar() {
  local group name version classifier
  IFS=: read -r group name version classifier <<<"$1"
  need_packages unzip
  command -v mvn >/dev/null || need_packages maven
  alone aar install_aar "$TOOLS/aar/$name-$version" "$group:$name:$version:aar${classifier:+:$classifier}" ||
    skip "could not fetch $1 with Maven"
}

need_seaweedfs() { need_conda seaweedfs seaweedfs=4.18; }

# install_modules FOLDER: installs what its lock file names, unless that is there already.
install_modules() {
  cmp -s "$1/package-lock.json" "$1/node_modules/.installed" && return
  say "Installing the npm packages of $1"
  (cd "$1" && npm ci --prefer-offline --ignore-scripts --no-audit --no-fund --loglevel=error >&2) &&
    cp "$1/package-lock.json" "$1/node_modules/.installed"
}

need_modules() {
  command -v npm >/dev/null || need_conda node nodejs=22
  alone "npm-${1//\//-}" install_modules "$1" || skip "could not install the npm packages of $1"
}

pack_unless_current() {
  local sum
  sum=$(find . \( -name '.?*' -o -name node_modules -o -name __pycache__ -o -path ./build -o -path ./dist -o -path ./third_party \
    -o -path ./tests \) -prune -o -type f -exec cksum {} + | sort | cksum)
  [[ -d dist && -d third_party && $(cat "$TARBALL.sum" 2>/dev/null) == "$sum" ]] && return
  rm -rf dist "$TARBALL.sum"
  npm pack --loglevel=error --pack-destination "$TOOLS" >&2 && mv "$TOOLS"/react-native-outbox-*.tgz "$TARBALL" &&
    echo "$sum" >"$TARBALL.sum"
}

# Builds dist/ and packs the npm package as $TARBALL, once for each state of the sources: other suites may be reading both.
need_tarball() {
  need_modules .
  alone stage node scripts/stage-sources.mjs || skip "could not stage SQLite and nlohmann/json"
  alone pack pack_unless_current
}

# configure FOLDER [CMAKE OPTION...]
configure() {
  local folder=$1 launcher
  shift
  launcher=$(command -v ccache || true)
  cmake -S . -B "$folder" -G Ninja --log-level=WARNING -DCMAKE_CXX_COMPILER_LAUNCHER="$launcher" \
    -DOUTBOX_WERROR="${CI:-OFF}" "$@" >/dev/null
}

# build_in FOLDER TARGETS [CMAKE OPTION...]
build_in() {
  local targets
  read -ra targets <<<"$2"
  configure "$1" "${@:3}" && cmake --build "$1" --parallel "$JOBS" --target "${targets[@]}"
}

# build_sanitized TARGET...: builds into build/sanitize, with the tests, under ASan and UBSan.
build_sanitized() {
  need_packages "${BUILD_PACKAGES[@]}" "${TEST_PACKAGES[@]}" "${SANITIZER_PACKAGES[@]}"
  alone sanitize build_in build/sanitize "$*" "${DEBUG[@]}" \
    -DCMAKE_CXX_FLAGS_DEBUG="-g1 -D_GLIBCXX_ASSERTIONS -fsanitize=address,undefined -fno-sanitize-recover=all"
}

# build_optimised TARGET...: builds test programs into build, beside the command.
build_optimised() {
  need_packages "${BUILD_PACKAGES[@]}" "${TEST_PACKAGES[@]}"
  alone optimised build_in build "$*" "${OPTIMISED[@]}" -DOUTBOX_BUILD_TESTS=ON
}

# tidy_as_one NAME FLAG... < FILES: most of clang-tidy's time goes on system headers, so it gets many sources as one.
tidy_as_one() {
  local whole=build/lint/$1 file count=0
  mkdir -p build/lint
  while read -r file; do
    printf '#define main main%d // NOLINT\n#include "%s"\n#undef main\n' $((++count)) "$ROOT/$file"
  done >"$whole"
  clang-tidy-19 --quiet "$whole" -- -std=c++20 -Wall -Wextra -Icore -Icore/include -Iipc/include -Itransports/curl/include \
    -Ibindings -Itests -I. -DOUTBOX_VERSION='""' "${@:2}" 2>&1 | sed -E '/warnings? generated\.$/d'
}

# sources PATTERN...: the project's files, new ones too.
sources() { git ls-files --cached --others --exclude-standard -- "$@"; }
