<?php
// Describes the PHP that runs it, as name=value lines. The argument is libfaketime's path, if any.

function tell($name, $value)
{
    echo "\n$name=", rtrim($value, "\0"), "\n";  // conda pads the paths in a binary with NULs
}

tell('version', PHP_VERSION);
tell('extension_dir', ini_get('extension_dir'));
foreach (get_loaded_extensions() as $extension) {
    tell('extension', $extension);
}

// hopgate gives both sides one php.ini; of the build's own it keeps the lines that load code.
$ini = php_ini_loaded_file();
foreach ($ini ? preg_grep('/^\s*(zend_)?extension\s*=/', file($ini)) : array() as $line) {
    tell('load', trim($line));
}
$opcache = rtrim(ini_get('extension_dir'), "\0") . '/opcache.so';
if (!extension_loaded('Zend OPcache') && is_file($opcache)) {
    tell('load', 'zend_extension=opcache.so');
    tell('file', $opcache);
}

$scanned = array_filter(array_map('trim', explode(',', (string) php_ini_scanned_files())));
$mapped = array(array());
if (is_readable('/proc/self/maps')) {
    preg_match_all('~(?<= )/.*\.so[.\d]*$~m', file_get_contents('/proc/self/maps'), $mapped);
}
$files = array_merge(array(PHP_BINARY, $ini), $scanned, array_map('realpath', $scanned), $mapped[0]);
foreach (array_unique(array_filter(array_merge($files, array(PHP_CONFIG_FILE_SCAN_DIR)))) as $file) {
    tell('file', $file);
}

// The files that load mod_php and the other modules that the image has turned on.
$modules = (array) glob('/etc/apache2/mods-available/php*.load');
$modules = preg_grep('~/php(' . PHP_MAJOR_VERSION . '(\.' . PHP_MINOR_VERSION . ')?)?\.load$~', $modules);
if ($modules && is_file('/usr/sbin/apache2')) {
    $others = preg_grep('~/(php|mpm_|reqtimeout)[^/]*$~', (array) glob('/etc/apache2/mods-enabled/*.load'), PREG_GREP_INVERT);
    foreach (array_merge($others, array(end($modules))) as $file) {
        tell('apache', $file);
    }
}

if (!empty($argv[1])) {
    $clock = 'LD_PRELOAD=' . escapeshellarg($argv[1]) . ' FAKETIME_FMT=%s FAKETIME="@1000000000 i1e-6" ';
    $seen = shell_exec($clock . escapeshellarg(PHP_BINARY) . ' -n -r "echo time();" 2>/dev/null');
    tell('clock', $seen === '1000000000' ? 'yes' : 'no');
}
