#!/usr/bin/env bash
# Adds Apache and mod_php to the PHP images of build.sh. Skips what is there.
set -euo pipefail

for version in 7.4 8.2; do
    image=hopgate-test-apache:$version
    docker image inspect "$image" >/dev/null 2>&1 && continue
    echo "building $image"
    docker build --quiet --tag "$image" - >/dev/null <<EOF
FROM hopgate-test-php:$version
RUN apt-get update -qq && DEBIAN_FRONTEND=noninteractive \\
    apt-get install -qq --no-install-recommends libapache2-mod-php && apt-get clean
EOF
done
