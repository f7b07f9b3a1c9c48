<?php
// Finds the files that do not compile, among those listed (NUL-separated) in the first argument.
// Prints the path, the line and the message of each, NUL-separated.
// `php -l` costs a process a file, so a child first compiles them in bulk to find suspects.

$paths = array_values(array_filter(explode("\0", file_get_contents($argv[1])), 'strlen'));
$php = escapeshellarg(PHP_BINARY) . ' -d auto_prepend_file= -d log_errors=0 -d html_errors=0';

if (isset($argv[2])) {
    for ($at = (int) $argv[2]; $at < count($paths); $at++) {
        echo "$at\n";
        if (!function_exists('opcache_compile_file') || !opcache_compile_file($paths[$at])) {
            exit;
        }
    }
    echo "$at\n";
    exit;
}

$bulk = "$php -d display_errors=0 -d opcache.enable_cli=1 -d opcache.file_update_protection=0 "
    . '-d memory_limit=-1 ' . escapeshellarg(__FILE__) . ' ' . escapeshellarg($argv[1]);
for ($at = 0; $at < count($paths); $at = max($at + 1, $reached)) {
    // A file that stops the child later than first may only clash with an earlier file's names.
    $reached = (int) exec("$bulk $at 2>/dev/null");
    if ($reached <= $at) {
        $said = (string) shell_exec("$php -d display_errors=1 -l " . escapeshellarg($paths[$at]) . ' 2>&1');
        if (preg_match('/(?:Parse|Fatal) error: +(.*) in .* on line (\d+)/', $said, $error)) {
            echo "$paths[$at]\0$error[2]\0$error[1]\0";
        }
    }
}
