<?php
// Tells which settings this PHP has, and how it reads the ini files that are its arguments.
// Each record is three fields: "" with a setting and its access level, or a file with a name and
// a value. A file that cannot be parsed has one record, with no name.

echo "\0";  // PHP's own warnings may stand before this
foreach (ini_get_all() as $name => $about) {
    echo "\0$name\0", $about['access'], "\0";
}
foreach (array_slice($argv, 1) as $file) {
    $settings = @parse_ini_string(preg_replace('/^\xEF\xBB\xBF/', '', (string) @file_get_contents($file)));
    foreach ($settings === false ? array('' => '') : array_filter($settings, 'is_string') as $name => $value) {
        echo "$file\0$name\0$value\0";
    }
}
