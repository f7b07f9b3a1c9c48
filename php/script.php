<?php
// Runs the app's script. PHP logs nothing of an exception that the app's own handler takes, so this
// notes it on its way there.

try {
    // Whether `php -S` applies these two to a router depends on its version.
    if (get_cfg_var('hopgate.auto_prepend_file')) {
        require get_cfg_var('hopgate.auto_prepend_file');
    }
    require realpath($_SERVER['SCRIPT_FILENAME']) ?: $_SERVER['SCRIPT_FILENAME'];
    if (get_cfg_var('hopgate.auto_append_file')) {
        require get_cfg_var('hopgate.auto_append_file');
    }
    return;
} catch (Exception $hopgateUncaught) {
    // PHP 5 has no Throwable.
} catch (Throwable $hopgateUncaught) {
}

throw call_user_func(function () {
    $thrown = $GLOBALS['hopgateUncaught'];
    unset($GLOBALS['hopgateUncaught']);
    $handler = set_exception_handler(null);
    restore_exception_handler();
    if ($handler) {
        $tell = require __DIR__ . '/tell.php';
        $tell(array('uncaught', $thrown->getFile(), $thrown->getLine(), get_class($thrown) . ': ' . $thrown->getMessage()));
    }
    return $thrown;
});
