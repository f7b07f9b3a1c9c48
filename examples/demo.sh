#!/bin/sh
# Explores a scratch copy of the shop on PHP 7.4, catches a bug behind its form on 8.0, and mends it.
set -eu
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cp -R "$(dirname "$0")/shop" "$scratch/shop"
export XDG_STATE_HOME="$scratch/state"
out="$PWD/demo-output"
cd "$scratch/shop"

step() { printf '\n## %s\n' "$1"; }

step "The shop has no request file. Draft one on PHP 7.4: hopgate replay:init --crawl"
hopgate replay:init --crawl out="$out/red"

step "Learn what varies, such as the form's token: hopgate replay:learn"
hopgate replay:learn out="$out/red"

step "Ask again on PHP 8.0: hopgate"
code=0
hopgate out="$out/red" || code=$?
[ "$code" -eq 1 ] || { echo "The hop should have been red." >&2; exit 1; }
cp replay.jsonnet "$out/"

step "Mend index.php so that it compares numbers, as PHP 7 did: hopgate"
sed 's/(\$quantity == 0)/((float) $quantity == 0)/' index.php >mended && mv mended index.php
hopgate out="$out/green"
