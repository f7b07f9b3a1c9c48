#!/usr/bin/env bash
# Builds the images that the Docker tests and the benchmarks use, from Debian's packages alone,
# so that no container registry is needed. Needs root and debootstrap. Skips what is there.
set -euo pipefail

php="php-cli php-mysql php-sqlite3 php-curl php-mbstring php-xml php-soap php-zip php-gd
     php-intl composer unzip ca-certificates"

build() {
    local image=$1 suite=$2 packages=$3 root
    shift 3
    docker image inspect "$image" >/dev/null 2>&1 && return
    echo "building $image from Debian $suite"
    root=$(mktemp -d)
    chmod 755 "$root"
    debootstrap --variant=minbase "$suite" "$root" >/dev/null
    printf '#!/bin/sh\nexit 101\n' >"$root/usr/sbin/policy-rc.d"
    chmod +x "$root/usr/sbin/policy-rc.d"
    # shellcheck disable=SC2086
    DEBIAN_FRONTEND=noninteractive chroot "$root" \
        apt-get install -qq --no-install-recommends $packages >"$root.log" 2>&1 ||
        { tail -20 "$root.log"; exit 1; }
    chroot "$root" apt-get clean
    tar -C "$root" --exclude=./usr/share/doc --exclude=./usr/share/locale -c . |
        docker import "$@" - "$image" >/dev/null
    rm -rf --one-file-system "$root" "$root.log"
}

build hopgate-test-php:7.4 bullseye \
    "$php wordpress wordpress-theme-twentytwentyone php-laravel-framework php-cas phpmyadmin"
build hopgate-test-php:8.2 bookworm "$php php-guzzlehttp-guzzle php-slim"
build hopgate-test-php:8.4 trixie "$php"
build hopgate-test-mariadb:latest bookworm mariadb-server --change 'EXPOSE 3306' --change \
    'CMD ["mariadbd", "--user=root", "--bind-address=0.0.0.0", "--skip-grant-tables", "--skip-name-resolve", "--socket=/tmp/mysql.sock", "--pid-file=/tmp/mysql.pid", "--innodb-flush-log-at-trx-commit=0"]'
"$(dirname "$0")/build-apache.sh"
"$(dirname "$0")/build-databases.sh"
