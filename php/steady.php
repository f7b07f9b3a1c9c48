<?php
// Seeds mt_rand(), and with it rand(), shuffle(), array_rand() and str_shuffle(), for this step.

// Before PHP 7.2, one seed gives other values than after it. Such an app is left to vary, where
// learning sees it.
PHP_VERSION_ID >= 70200 && defined('MT_RAND_PHP') && function_exists('mt_srand') && call_user_func(function () {
    $seed = (string) @file_get_contents(__DIR__ . '/run/now');
    if ($seed === '') {
        return;
    }
    // A step may start several PHPs, which must not all make the same id. Each goes by its script,
    // as those in the background start in any order, and by how often that has run before.
    $script = PHP_SAPI === 'cli' ? basename($_SERVER['SCRIPT_FILENAME']) : 'page';
    $earlier = 0;
    if ($ledger = @fopen(__DIR__ . '/run/seeded', 'a+')) {
        flock($ledger, LOCK_EX);
        $earlier = count(array_keys(explode("\n", stream_get_contents($ledger, -1, 0)), $script, true));
        fwrite($ledger, "$script\n");
        fclose($ledger);
    }
    // In the usual mode, a range of more than 32 bits gives other numbers from PHP 8.2 on. The old
    // mode, which is 1, gives the same. An app's own mt_srand() ends it, so a change there still shows.
    @mt_srand(crc32("$seed $script $earlier"), 1);
    error_clear_last();  // PHP 8.3 deprecates that mode
});
