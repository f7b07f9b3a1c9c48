<?php
// Runs before each of the app's scripts, and tells hopgate how it ended, which files it loaded and
// where it sent its log. It leaves no variable or function behind for the app to trip over.

require __DIR__ . '/forget.php';
require __DIR__ . '/steady.php';

call_user_func(function () {
    $told = 0;
    $tell = require __DIR__ . '/tell.php';
    $fatal = E_ERROR | E_PARSE | E_CORE_ERROR | E_COMPILE_ERROR | E_USER_ERROR | E_RECOVERABLE_ERROR;
    $report = function () use (&$told, $tell, $fatal) {
        $error = error_get_last();
        $files = array_slice(get_included_files(), $told);
        $told += count($files);
        $ending = array('', '', '');
        if ($error && $error['type'] & $fatal) {
            $ending = array($error['file'], $error['line'], $error['message']);
        }
        $log = (string) ini_get('error_log');
        $about = array(PHP_SAPI === 'cli' ? 'job' : 'hopgate', PHP_VERSION, $log === '' ? '' : @realpath($log));
        $tell(array_merge($about, $ending, $files));
    };
    // Before and after the app's own shutdown functions, because one that exits stops the rest.
    register_shutdown_function(function () use ($report, $fatal) {
        $report();
        register_shutdown_function($report);
        // Nothing runs after a fatal error in a shutdown function or a destructor, so PHP must log it.
        if (function_exists('ini_set') && !(error_reporting() & E_ERROR)) {
            ini_set('display_errors', '0');
            error_reporting(error_reporting() | $fatal);
        }
        if (function_exists('ini_set') && !preg_match('/^(1|on|true|yes)$/i', ini_get('log_errors'))) {
            ini_restore('error_log');
            ini_set('log_errors', '1');
        }
    });

    // opcache must not keep a file written in the last moments, or it would miss a second write
    // within the same second. It judges that by the pinned clock, and mtimes may be real.
    $realNow = @filemtime(__DIR__ . '/run/now');
    if ($realNow && function_exists('ini_set')) {
        $lead = $_SERVER['REQUEST_TIME'] - $realNow;
        // Where new files have the pinned time and the app's are later still, it would keep none.
        $keepsAll = abs($lead) < 2 && file_exists(__DIR__ . '/clock.behind');
        ini_set('opcache.file_update_protection', (string) ($keepsAll ? 0 : $lead + 2));
    }

    if (file_exists(__DIR__ . '/probes.map')) {
        require __DIR__ . '/probes.php';
    }
});
