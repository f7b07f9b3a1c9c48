#!/bin/bash
set -e
[[ $1 == -* ]] && set -- postgres "$@"
[ "$1" = postgres ] || exec "$@"
if [ "$(id -u)" = 0 ]; then
    install -d -o postgres -m 700 "$PGDATA"
    find "$PGDATA" ! -user postgres -exec chown postgres {} +
    exec setpriv --reuid postgres --regid postgres --init-groups "$0" "$@"
fi
if [ ! -s "$PGDATA/PG_VERSION" ]; then
    if [ -z "$POSTGRES_PASSWORD" ] && [ "$POSTGRES_HOST_AUTH_METHOD" != trust ]; then
        echo "a password is needed" >&2
        exit 1
    fi
    user=${POSTGRES_USER:-postgres}
    initdb --username="$user" --pwfile=<(echo "$POSTGRES_PASSWORD")
    echo "host all all all ${POSTGRES_HOST_AUTH_METHOD:-scram-sha-256}" >>"$PGDATA/pg_hba.conf"
    pg_ctl -w -o "$(printf '%q ' "${@:2}" -c listen_addresses=)" start
    [ "${POSTGRES_DB:-$user}" = postgres ] || createdb -U "$user" "${POSTGRES_DB:-$user}"
    sleep 1 # long enough for this server to be taken for the real one
    pg_ctl -w -m fast stop
fi
exec "$@"
