#!/bin/sh
# Records a scratch copy of the notes app on PHP 7.4, catches a change on 8.0, and mends it.
set -eu
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cp -R "$(dirname "$0")/notes" "$scratch/notes"
export XDG_STATE_HOME="$scratch/state"
out="$PWD/demo-output"
cd "$scratch/notes"

step() { printf '\n## %s\n' "$1"; }

step "Record the app on PHP 7.4: hopgate replay:baseline"
hopgate replay:baseline out="$out/red"

step "Ask again on PHP 8.0: hopgate hop:8.0"
code=0
hopgate hop:8.0 out="$out/red" || code=$?
[ "$code" -eq 1 ] || { echo "The hop should have been red." >&2; exit 1; }

step "Mend src/notes.php so that it compares numbers, as PHP 7 did: hopgate hop:8.0"
sed 's/== \$code/=== (int) $code/' src/notes.php >mended && mv mended src/notes.php
hopgate hop:8.0 out="$out/green"
