# Stands in for the official postgres image: an empty volume, which the entrypoint fills.
FROM hopgate-test-php:8.2
RUN DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends postgresql && \
    apt-get clean && pg_dropcluster 15 main && install -d -o postgres -m 1777 /var/lib/postgresql/data && \
    echo "listen_addresses = '*'" >>/usr/share/postgresql/15/postgresql.conf.sample
ENV PATH=$PATH:/usr/lib/postgresql/15/bin PGDATA=/var/lib/postgresql/data LANG=C.UTF-8
VOLUME /var/lib/postgresql/data
COPY postgres.sh /usr/local/bin/docker-entrypoint.sh
ENTRYPOINT ["docker-entrypoint.sh"]
STOPSIGNAL SIGINT
EXPOSE 5432
CMD ["postgres"]
