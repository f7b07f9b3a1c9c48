# Stands in for the official mariadb and mysql images: an empty volume, which the entrypoint fills.
FROM hopgate-test-mariadb
RUN rm -rf /var/lib/mysql /usr/bin/mysqlbinlog /usr/bin/mariadb-binlog && \
    install -d -o mysql -m 1777 /var/lib/mysql /run/mysqld && \
    sed -Ei '/^(bind-address|user)/d' /etc/mysql/mariadb.conf.d/50-server.cnf
VOLUME /var/lib/mysql
COPY mariadb.sh /usr/local/bin/docker-entrypoint.sh
ENTRYPOINT ["docker-entrypoint.sh"]
CMD ["mariadbd"]
