#!/usr/bin/env bash
# Builds the images of the database tests, on those of build.sh. Skips what is there.
set -euo pipefail
cd "$(dirname "$0")/databases"

build() {
    local image=$1 recipe=$2
    shift 2
    docker image inspect "$image" >/dev/null 2>&1 && return
    echo "building $image"
    docker build --quiet --tag "$image" --file "$recipe.Dockerfile" "$@" . >/dev/null
}

build hopgate-test-official-postgres postgres
build hopgate-test-official-mariadb mariadb
for php in 7.4 8.2; do
    build "hopgate-test-pgsql:$php" php --build-arg "PHP=$php"
done
