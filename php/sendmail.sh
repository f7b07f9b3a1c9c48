#!/bin/sh
# Stands in for sendmail: keeps each mail, in order, for the relay to collect. The first argument
# says who sends it, the server or a job. Jobs may run side by side, and must not share a file.
folder=${0%/*}/run sender=$1 number=100000
shift
for mail in "$folder"/mail.*; do [ ! -e "$mail" ] || number=$((number + 1)); done
{
    [ $# -eq 0 ] || printf 'sendmail %s\n' "$*"
    cat
} >"$folder/mail.$number.$$.$sender"
