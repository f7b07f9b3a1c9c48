#!/bin/sh
# Stands in for sendmail: keeps each mail, in order, for the relay to collect.
number=100000
while [ -e "${0%/*}/run/mail.$number" ]; do number=$((number + 1)); done
{
    [ $# -eq 0 ] || printf 'sendmail %s\n' "$*"
    cat
} >"${0%/*}/run/mail.$number"
