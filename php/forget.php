<?php
// When the sandbox has gone back to an earlier state, the server's caches must not show a later one.

PHP_SAPI === 'cli' || call_user_func(function () {
    // Two versions of a file may have one pinned mtime, and opcache goes by that.
    if (is_file($list = __DIR__ . '/run/rewritten')) {
        foreach (function_exists('opcache_invalidate') ? explode("\0", file_get_contents($list), -1) : array() as $path) {
            @opcache_invalidate($path, true);
        }
        @unlink($list);
    }
    if (is_file($sign = __DIR__ . '/run/forget')) {
        function_exists('apcu_clear_cache') && apcu_clear_cache();
        clearstatcache(true);
        @unlink($sign);
    }
});
