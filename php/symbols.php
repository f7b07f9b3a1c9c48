<?php
// Prints the functions, classes, constants and extensions that this PHP comes with, a line for each kind.

// The command line has these and a web server does not, so they say nothing of the version.
$ofOneSapi = array(
    'STDIN', 'STDOUT', 'STDERR', 'PHP_CLI_PROCESS_TITLE', 'dl', 'cli_get_process_title', 'cli_set_process_title',
);

$functions = get_defined_functions();
$constants = get_defined_constants(true);
unset($constants['user']);
$symbols = array(
    // Before PHP 8, the list includes disabled functions.
    'functions' => array_filter($functions['internal'], 'function_exists'),
    'classes' => array_filter(array_merge(get_declared_classes(), get_declared_interfaces()), function ($name) {
        $class = new ReflectionClass($name);
        return $class->isInternal();
    }),
    'constants' => call_user_func_array('array_merge', array_map('array_keys', array_values($constants))),
    'extensions' => str_replace(' ', '-', get_loaded_extensions()),
);
foreach ($symbols as $kind => $names) {
    $names = array_diff($names, $ofOneSapi);
    sort($names);
    echo "\n$kind=", implode(' ', $names), "\n";
}
