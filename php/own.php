<?php
// Returns a function that gives a setting of the running script, or all of them: what the app's
// .user.ini and .htaccess files say for its folder and name.

return function ($name = null) {
    $settings = array();
    foreach (array('auto_prepend_file', 'auto_append_file') as $each) {
        $settings[$each] = get_cfg_var("hopgate.$each");
    }
    $script = $_SERVER['SCRIPT_FILENAME'];
    foreach (PHP_SAPI === 'cli' ? array() : require __DIR__ . '/run/settings.php' as $row) {
        list($folder, $files, $each, $value) = $row;
        if (strpos($script, "$folder/") === 0 && ($files === '' || @preg_match("\1$files\1", basename($script)))) {
            $settings[$each] = $value;
        }
    }
    return $name === null ? $settings : $settings[$name];
};
