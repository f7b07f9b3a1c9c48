#!/bin/sh
# Stands in for sendmail: keeps each mail for the relay, and lists it with the process that sent it.
folder=${0%/*}/run
{
    [ $# -eq 0 ] || printf 'sendmail %s\n' "$*"
    cat
} >"$folder/mail.$$"
echo "$$ $PPID" >>"$folder/mails"
