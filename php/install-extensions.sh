#!/bin/sh
# Adds extensions to an official PHP image. Each line of the file named by $1 is
# name|Debian packages|configure flags|PECL package
set -eu
export DEBIAN_FRONTEND=noninteractive
sources=${2:-/etc/apt/sources.list}

has() { php -m | sed 's/^Zend //' | grep -qix "$1"; }

# Old PHP images stand on Debian releases that its servers have dropped. Each has a place in
# Debian's archive, and the image's own list names, in comments, the snapshot that it was made from.
archive() {
    sed -e '/^deb /!d' -e '/-updates /d' \
        -e 's|//security\.\([a-z.]*\)/* |//security.\1/debian-security |' \
        -e 's|//[a-z]*\.\(debian\.org\)|//archive.\1|'
}
snapshot() { sed -n 's|^# *\(deb .*//snapshot\.\)|\1|p'; }
# Debian's keys for these have expired.
trusting() { sed -E 's/^deb (.* (jessie|stretch|buster)[ \/])/deb [trusted=yes] \1/'; }

listed=$(cat "$sources" 2>/dev/null || true)
fallbacks=${listed:+archive snapshot}
update() { apt-get -o Acquire::Check-Valid-Until=false update || true; }
add() {
    until apt-get install -y --no-install-recommends "$@" </dev/null; do
        [ -n "$fallbacks" ] || exit 1
        echo "$listed" | "${fallbacks%% *}" | trusting >"$sources"
        fallbacks=$(echo "$fallbacks" | cut -s -d ' ' -f 2-)
        update
    done
}

update
add git unzip
arch=$(gcc -print-multiarch 2>/dev/null || true)
while IFS='|' read -r name packages flags pecl; do
    has "$name" && continue
    # shellcheck disable=SC2086
    [ -z "$packages" ] || add $packages
    if [ "$name" = gmp ] && [ -e "/usr/include/$arch/gmp.h" ]; then
        ln -sf "$arch/gmp.h" /usr/include/gmp.h # PHP 5 looks nowhere else
    fi
    if [ -n "$pecl" ]; then
        yes '' | pecl install "$pecl"
        docker-php-ext-enable "$name" </dev/null
    else
        # shellcheck disable=SC2046
        [ -z "$flags" ] || docker-php-ext-configure "$name" $(echo "$flags" | sed "s/ARCH/$arch/") </dev/null
        docker-php-ext-install -j"$(nproc)" "$name" </dev/null
    fi
    has "$name"
done <"$1"
