#!/bin/sh
# Installs Check and pkg-config with the system's package manager, unless they are there.
set -eu

have() {
    command -v "$1" >/dev/null
}

have_check() {
    have pkg-config && pkg-config --exists check
}

die() {
    echo "setup: $*" >&2
    exit 1
}

as_root() {
    if [ "$(id -u)" != 0 ]; then
        have sudo || die "there is no sudo; run this as root: $*"
        set -- sudo "$@"
    fi
    echo "$*"
    "$@"
}

have_check && exit 0

if have apt-get; then
    # One unreachable source fails the update, though the others may well have Check.
    as_root apt-get -qq update || true
    as_root env DEBIAN_FRONTEND=noninteractive apt-get -qq install check pkg-config
elif have dnf; then
    as_root dnf -y install check-devel pkgconf-pkg-config
elif have pacman; then
    as_root pacman -S --needed --noconfirm check pkgconf
elif have zypper; then
    as_root zypper --non-interactive install check-devel pkg-config
else
    die "found none of apt-get, dnf, pacman and zypper; install Check and pkg-config by hand"
fi

have_check || die "Check is installed, but pkg-config cannot find it"
