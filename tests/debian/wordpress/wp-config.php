<?php
define('DB_NAME', 'wordpress');
define('DB_USER', 'root');
define('DB_PASSWORD', '');
define('DB_HOST', 'db');
define('DB_CHARSET', 'utf8mb4');
define('DB_COLLATE', '');
define('WP_HOME', 'http://127.0.0.1:8765');
define('WP_SITEURL', WP_HOME);
define('DISABLE_WP_CRON', true);
define('WP_CORE_UPDATE', false);  // Debian's patch reads it, which is fatal on PHP 8 if it is not there
$table_prefix = 'wp_';
// WordPress 5.7 expects mysqli to return errors, as it did before PHP 8.1.
mysqli_report(MYSQLI_REPORT_OFF);
require_once ABSPATH . 'wp-settings.php';
