<?php
// The auto_prepend_file of each PHP that the app starts.

require __DIR__ . '/watch.php';

// A script cannot be included if it starts with #! before PHP 8, or asks whether it is included.
if (call_user_func(function () {
    $source = is_file($_SERVER['SCRIPT_FILENAME']) ? file_get_contents($_SERVER['SCRIPT_FILENAME']) : '';
    // One that counts its files to tell that it is the main script runs again, without this file.
    if (PHP_SAPI === 'cli' && preg_match('/get_(included|required)_files/i', $source) && function_exists('proc_open')) {
        $words = explode("\0", substr(file_get_contents('/proc/self/cmdline'), 0, -1));
        $words[0] = 'auto_prepend_file=' . get_cfg_var('hopgate.auto_prepend_file');
        $quoted = implode("' '", str_replace("'", "'\\''", array_merge(array(PHP_BINARY, '-d'), $words)));
        exit(proc_close(proc_open("exec '$quoted'", array(), $pipes)));
    }
    $hasShebang = PHP_MAJOR_VERSION < 8 && strpos($source, '#!') === 0;
    return $source !== '' && !$hasShebang && !preg_match('/debug_backtrace|__halt_compiler/i', $source);
})) {
    require __DIR__ . '/script.php';
    exit;
}
if (get_cfg_var('hopgate.auto_prepend_file')) {
    require get_cfg_var('hopgate.auto_prepend_file');
}
