ARG PHP
FROM hopgate-test-php:$PHP
RUN apt-get install -qq --no-install-recommends php-pgsql && apt-get clean
