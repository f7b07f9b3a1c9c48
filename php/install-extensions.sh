#!/bin/sh
# Adds extensions to an official PHP image. Each line of the file named by $1 is
# name|Debian packages|configure flags|PECL package
# $2 is apt's list of sources, and $3 the Debian packages to install first.
set -eu
exec 2>&1
# hopgate reads this line to name the extension that failed.
name=
trap '[ $? = 0 ] || [ -z "$name" ] || echo "hopgate could not add $name"' EXIT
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

# Debian 13 dropped the IMAP library, and the package of Debian 12 still works on it.
add_imap_library_of_bookworm() {
    for list in "$sources" /etc/apt/sources.list.d/debian.sources; do
        [ ! -f "$list" ] || sed 's/trixie/bookworm/g' "$list" >"/etc/apt/sources.list.d/hopgate.${list##*.}"
    done
    update
    add libc-client2007e-dev
    rm /etc/apt/sources.list.d/hopgate.*
}

# What an extension needs that its line cannot say.
prepare() {
    case $1 in
    gmp) # PHP 5 looks nowhere else.
        [ ! -e "/usr/include/$arch/gmp.h" ] || ln -sf "$arch/gmp.h" /usr/include/gmp.h
        ;;
    igbinary | memcache) # Their releases include headers that PHP 8.5 dropped.
        for header in php_smart_string.h php_smart_string_public.h; do
            header=$(php-config --include-dir)/ext/standard/$header
            [ -e "$header" ] || echo '#include "Zend/zend_smart_string.h"' >"$header"
        done
        ;;
    imap) # Built alone, it cannot see that PHP has OpenSSL.
        export PHP_OPENSSL=yes
        ;;
    odbc) # Built alone, it turns on every vendor's driver, and stops at the first that is missing.
        docker-php-source extract
        sed -i '1i m4_define([PHP_ALWAYS_SHARED], [])' /usr/src/php/ext/odbc/config.m4
        ;;
    esac
}

update
# shellcheck disable=SC2086
add ${3:-git unzip locales}
arch=$(gcc -print-multiarch 2>/dev/null || true)
while IFS='|' read -r name packages flags pecl; do
    has "$name" && continue
    if [ "$name" = imap ] && grep -qs trixie /etc/os-release; then
        add_imap_library_of_bookworm
    fi
    # shellcheck disable=SC2086
    [ -z "$packages" ] || add $packages
    prepare "$name" </dev/null
    if [ -n "$pecl" ]; then
        yes '' | pecl install "$pecl"
        docker-php-ext-enable "$name" </dev/null
    else
        # shellcheck disable=SC2046
        [ -z "$flags" ] || docker-php-ext-configure "$name" $(echo "$flags" | sed "s/ARCH/$arch/") </dev/null
        docker-php-ext-install -j"$(nproc)" "$name" </dev/null
    fi
    has "$name" || { echo "It was built, but PHP does not load it."; exit 1; }
done <"$1"
