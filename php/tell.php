<?php
// Returns a function that adds a line of fields to the log. Of each field, it keeps the first line.

return function (array $fields) {
    $line = '';
    foreach ($fields as $field) {
        $line .= "\0" . strtr(strstr("$field\n", "\n", true), "\0", ' ');
    }
    // The server's own error output is the log, and stays open whatever the app forbids.
    $isServer = PHP_SAPI === 'cli-server' || PHP_SAPI === 'apache2handler';
    @file_put_contents($isServer ? 'php://stderr' : __DIR__ . '/run/log', "\n$line\n", FILE_APPEND);
};
