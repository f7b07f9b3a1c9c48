"""MySQL, MariaDB and PostgreSQL as services: loaded once, and started from that."""
