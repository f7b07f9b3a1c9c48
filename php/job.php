<?php
// The auto_prepend_file of each PHP that the app starts.

require __DIR__ . '/watch.php';

// A script cannot be included if it starts with #! before PHP 8, or asks whether it is included.
if (call_user_func(function () {
    $source = is_file($_SERVER['SCRIPT_FILENAME']) ? file_get_contents($_SERVER['SCRIPT_FILENAME']) : '';
    $hasShebang = PHP_MAJOR_VERSION < 8 && strpos($source, '#!') === 0;
    return $source !== '' && !$hasShebang && !preg_match('/debug_backtrace|__halt_compiler/i', $source);
})) {
    require __DIR__ . '/script.php';
    exit;
}
if (get_cfg_var('hopgate.auto_prepend_file')) {
    require get_cfg_var('hopgate.auto_prepend_file');
}
