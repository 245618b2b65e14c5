# Shared by the scripts. Sourcing it moves to the project's root.
# shellcheck shell=bash
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."
ROOT=$PWD
TOOLS=$ROOT/build/tools
JOBS=$(getconf _NPROCESSORS_ONLN)
# The exit code of a suite whose toolchain cannot be installed.
SKIPPED=77
BUILD_PACKAGES=(g++ cmake ninja-build libsqlite3-dev libcurl4-openssl-dev nlohmann-json3-dev libcli11-dev libfmt-dev)
# Lets ccache, where it is installed, share objects between checkouts.
export CCACHE_BASEDIR=$ROOT CCACHE_NOHASHDIR=1

say() { printf '\n== %s\n' "$*" >&2; }

skip() {
  echo "cannot go on: $*" >&2
  exit "$SKIPPED"
}

# Installs the Debian packages that are missing. False if that is not possible.
install_packages() {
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

# Puts pytest and the Python linters on PATH.
need_python_tools() {
  local venv=$TOOLS/python
  if ! cmp -s tests/requirements.txt "$venv/requirements.txt"; then
    need_packages python3 python3-venv
    say "Installing the Python tools"
    { python3 -m venv --clear "$venv" && "$venv/bin/pip" install -q --disable-pip-version-check -r tests/requirements.txt; } ||
      skip "could not install tests/requirements.txt"
    cp tests/requirements.txt "$venv/"
  fi
  PATH=$venv/bin:$PATH
}

# need_conda NAME SPEC: installs a conda-forge package under build/tools/NAME, and puts its programs on PATH.
need_conda() {
  local prefix=$TOOLS/$1
  if [[ $(cat "$prefix/.spec" 2>/dev/null) != "$2" ]]; then
    command -v micromamba >/dev/null || skip "$2 comes from conda-forge, and micromamba is not installed"
    say "Installing $2"
    rm -rf "$prefix"
    micromamba create -q -y -p "$prefix" -c conda-forge "$2" >/dev/null || skip "could not install $2"
    echo "$2" >"$prefix/.spec"
  fi
  PATH=$PATH:$prefix/bin
}

# configure FOLDER [CMAKE OPTION...]
configure() {
  local folder=$1 launcher
  shift
  launcher=$(command -v ccache || true)
  cmake -S . -B "$folder" -G Ninja --log-level=WARNING -DCMAKE_CXX_COMPILER_LAUNCHER="$launcher" \
    -DOUTBOX_WERROR="${CI:-OFF}" "$@" >/dev/null
}

# build_sanitized TARGET...: builds into build/sanitize, with the tests, under ASan and UBSan.
build_sanitized() {
  need_packages "${BUILD_PACKAGES[@]}" libgtest-dev libgmock-dev zlib1g-dev
  configure build/sanitize -DCMAKE_BUILD_TYPE=Debug -DOUTBOX_BUILD_TESTS=ON -DOUTBOX_INSTALL=OFF \
    -DCMAKE_CXX_FLAGS_DEBUG="-g1 -D_GLIBCXX_ASSERTIONS -fsanitize=address,undefined -fno-sanitize-recover=all"
  cmake --build build/sanitize --parallel "$JOBS" --target "$@"
}
