#!/bin/bash
set -e
[[ $1 == -* ]] && set -- mariadbd "$@"
[ "$1" = mariadbd ] || [ "$1" = mysqld ] || exec "$@"
data=$("$@" --verbose --help 2>/dev/null | sed -n 's/^datadir  *//p')
if [ "$(id -u)" = 0 ]; then
    mkdir -p "$data"
    find "$data" ! -user mysql -exec chown mysql {} +
    exec setpriv --reuid mysql --regid mysql --init-groups "$0" "$@"
fi
if [ ! -d "$data/mysql" ]; then
    if [ -z "$MYSQL_ROOT_PASSWORD$MYSQL_ALLOW_EMPTY_PASSWORD" ]; then
        echo "a password is needed" >&2
        exit 1
    fi
    mariadb-install-db --datadir="$data" --auth-root-authentication-method=normal --skip-test-db "${@:2}"
    "$@" --skip-networking &
    until mariadb-admin -uroot ping 2>/dev/null; do sleep 0.1; done
    # As in the official ones, this fails under --skip-grant-tables.
    mariadb -uroot -e "CREATE USER root@'%' IDENTIFIED BY '$MYSQL_ROOT_PASSWORD';
        GRANT ALL ON *.* TO root@'%' WITH GRANT OPTION;
        ${MYSQL_DATABASE:+CREATE DATABASE $MYSQL_DATABASE;}
        SET PASSWORD FOR root@localhost = PASSWORD('$MYSQL_ROOT_PASSWORD')"
    sleep 1 # long enough for this server to be taken for the real one
    kill $!
    wait
fi
exec "$@"
