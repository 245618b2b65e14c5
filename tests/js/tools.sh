# Shared by the JavaScript suite, its lint and its benchmark. Source scripts/lib.sh first.
# shellcheck shell=bash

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
