#!/bin/sh
# Adds extensions to an official PHP image. Each line of the file named by $1 is
# name|Debian packages|configure flags|PECL package
set -eu
export DEBIAN_FRONTEND=noninteractive

has() { php -m | sed 's/^Zend //' | grep -qix "$1"; }
add() { apt-get install -y --no-install-recommends "$@" </dev/null; }

# Old PHP images stand on Debian releases that have moved to its archive, with expired keys.
if ! { apt-get update && add git unzip; }; then
    release=$(sed -n 's/^deb .* \([a-z]*\) main.*/\1/p' /etc/apt/sources.list | head -n 1)
    sed -i -e "/ $release-updates /d" -e "s|//[a-z]*\.\(debian\.org\)|//archive.\1|" \
        -e 's|^deb http|deb [trusted=yes] http|' /etc/apt/sources.list
    apt-get -o Acquire::Check-Valid-Until=false update || true
    add git unzip
fi

while IFS='|' read -r name packages flags pecl; do
    has "$name" && continue
    # shellcheck disable=SC2086
    [ -z "$packages" ] || add $packages
    if [ -n "$pecl" ]; then
        yes '' | pecl install "$pecl"
        docker-php-ext-enable "$name" </dev/null
    else
        # shellcheck disable=SC2086
        [ -z "$flags" ] || docker-php-ext-configure "$name" $flags </dev/null
        docker-php-ext-install -j"$(nproc)" "$name" </dev/null
    fi
    has "$name"
done <"$1"
rm -rf /var/lib/apt/lists/*
