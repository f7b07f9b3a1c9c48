<?php
// Runs the app's script. PHP logs nothing of an exception that the app's own handler takes, so this
// notes it on its way there.

try {
    // Whether `php -S` applies these two to a router depends on its version.
    if (call_user_func(require __DIR__ . '/own.php', 'auto_prepend_file')) {
        require call_user_func(require __DIR__ . '/own.php', 'auto_prepend_file');
    }
    // Asked first, as the script may forbid reading this folder.
    if (call_user_func(require __DIR__ . '/own.php', 'auto_append_file')) {
        require realpath($_SERVER['SCRIPT_FILENAME']) ?: $_SERVER['SCRIPT_FILENAME'];
        require call_user_func(require __DIR__ . '/own.php', 'auto_append_file');
    } else {
        require realpath($_SERVER['SCRIPT_FILENAME']) ?: $_SERVER['SCRIPT_FILENAME'];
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
        // After the handler of an auto_prepend_file, PHP would go on and run the script again.
        set_exception_handler(function ($thrown) use ($handler) {
            call_user_func($handler, $thrown);
            exit;
        });
    }
    return $thrown;
});
