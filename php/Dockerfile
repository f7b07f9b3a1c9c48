# hopgate's default image: an official PHP image, the app's extensions, and Composer.
# It uses nothing that needs BuildKit.
ARG BASE
ARG COMPOSER_BASE

FROM ${COMPOSER_BASE} AS composer

FROM ${BASE}
COPY install-extensions.sh extensions.txt /usr/local/share/hopgate/
RUN sh /usr/local/share/hopgate/install-extensions.sh /usr/local/share/hopgate/extensions.txt \
    && rm -rf /var/lib/apt/lists/*
COPY --from=composer /usr/bin/composer /usr/local/bin/composer
