#!/bin/sh
# Usage: install.sh [--no-build] FOLDER
#
# Installs onebit-pins and registry in FOLDER/bin, from a release whose checksum is verified. Where
# there is no release for this machine it builds them with cargo, or with --no-build, exits 3.
#
# ONEBIT_PINS_REPOSITORY  the repository that has the releases; if empty, nothing is downloaded
# ONEBIT_PINS_VERSION     a release's tag, or any revision to build
# ONEBIT_PINS_SHA256      the digest that the release's SHA256SUMS must have
# ONEBIT_PINS_SOURCE      a checkout to build in place of the repository
set -eu

repository=${ONEBIT_PINS_REPOSITORY-https://github.com/1bit-MONSTER/onebit-pins}
repository=${repository%/}
repository=${repository%.git}
version=${ONEBIT_PINS_VERSION:-v0.3.0}

fail() {
    echo "install.sh: $*" >&2
    exit 1
}

may_build=1
if [ "${1:-}" = --no-build ]; then
    may_build=
    shift
fi
[ $# = 1 ] || fail "usage: install.sh [--no-build] FOLDER"
mkdir -p "$1"
folder=$(cd "$1" && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

# Fails if the release has no such file, and ends the script on any other fault.
download() {
    url=$repository/releases/download/$version/$1
    status=$(curl --silent --show-error --location --retry 3 --connect-timeout 30 --max-time 600 \
        --output "$scratch/$1" --write-out '%{http_code}' "$url") || fail "cannot download $url"
    [ "$status" != 404 ] || return 1
    [ "$status" = 200 ] || fail "the server answered $status to $url"
}

verify() {
    if command -v sha256sum >/dev/null; then
        real=$(sha256sum <"$scratch/$1")
    else
        real=$(shasum -a 256 <"$scratch/$1")
    fi
    [ "${real%% *}" = "$2" ] || fail "the SHA-256 of $1 is ${real%% *}, not $2; nothing was installed"
}

case $(uname -s) in
Linux) system=unknown-linux-musl ;;
Darwin) system=apple-darwin ;;
*) system=unknown ;;
esac
archive=onebit-pins-$(uname -m | sed s/arm64/aarch64/)-$system.tar.gz

if [ -n "$repository" ] && download SHA256SUMS; then
    [ -z "${ONEBIT_PINS_SHA256:-}" ] || verify SHA256SUMS "$ONEBIT_PINS_SHA256"
    listed=$(awk -v name="$archive" '$2 == name { print $1 }' "$scratch/SHA256SUMS")
    if [ -n "$listed" ]; then
        download "$archive" || fail "the release $version lists $archive, but doesn't have it"
        verify "$archive" "$listed"
        tar -xzf "$scratch/$archive" -C "$folder" bin share
        echo "Installed onebit-pins $version in $folder/bin." >&2
        exit
    fi
fi
[ -z "${ONEBIT_PINS_SHA256:-}" ] || fail "$repository has no release $version for this machine"
[ -n "$may_build" ] || exit 3

command -v cargo >/dev/null ||
    fail "there is no release $version for this machine, and no cargo to build one; install Rust"
if [ -n "${ONEBIT_PINS_SOURCE:-}" ]; then
    set -- --path "$(cd "$ONEBIT_PINS_SOURCE" && pwd)"
else
    set -- --git "$repository" --rev "$version" onebit-pins
fi
# In the caller's folder, cargo would obey that project's rust-toolchain.toml.
cd "$scratch"
cargo install --locked --force --no-track --root "$folder" "$@"
