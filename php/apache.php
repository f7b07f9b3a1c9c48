<?php
// Apache's auto_prepend_file. Like the router, it runs the app's script itself.

require __DIR__ . '/watch.php';
$_SERVER['REMOTE_PORT'] = '50000';
require __DIR__ . '/script.php';
exit;
