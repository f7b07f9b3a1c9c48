#!/bin/sh
# Builds stat.c for each architecture. The results are committed, so that users need no compiler.
# On Debian, this takes the packages gcc and gcc-aarch64-linux-gnu.
set -eu
cd "$(dirname "$0")"
digest=$(sha256sum stat.c | cut -d ' ' -f 1)
for machine in x86_64 aarch64; do
    "$machine-linux-gnu-gcc" -Wall -Werror -Os -s -shared -fPIC -nostdlib -fno-builtin \
        -fno-stack-protector -fno-asynchronous-unwind-tables -DSOURCE_DIGEST="\"$digest\"" \
        -Wl,--build-id=none,--hash-style=both,-z,noseparate-code,-z,norelro \
        -o "stat-$machine.so" stat.c
    chmod 644 "stat-$machine.so"
done
