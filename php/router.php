<?php
// The router for `php -S`. That server's own 404 page, MIME types and path rules change between
// PHP versions, so this decides every request itself, and sets $_SERVER as Apache would.
// It leaves no variable or function behind for the app to trip over.

if (call_user_func(function () {
    $config = require __DIR__ . '/config.php';

    // Tells hopgate which PHP served, which files it loaded and how it ended. It runs before and
    // after the app's own shutdown functions, because one that exits stops the rest.
    $told = 0;
    $report = function () use (&$told) {
        $error = error_get_last();
        $files = array_slice(get_included_files(), $told);
        $told += count($files);
        $fatal = $error && $error['type'] & (E_ERROR | E_PARSE | E_CORE_ERROR | E_COMPILE_ERROR | E_USER_ERROR);
        $fields = $fatal ? array($error['file'], $error['line'], strtok($error['message'], "\n")) : array('', '', '');
        $line = implode("\0", array_merge(array('hopgate', PHP_VERSION), $fields, $files));
        file_put_contents('php://stderr', "\n\0" . strtr($line, "\n", ' ') . "\n");
    };
    register_shutdown_function(function () use ($report) {
        $report();
        register_shutdown_function($report);
    });

    // opcache must not keep a file written in the last moments, or it would miss a second write
    // within the same second. It judges that by the pinned clock, and mtimes are real.
    $realNow = @filemtime(__DIR__ . '/run/now');
    if ($realNow && function_exists('ini_set')) {
        ini_set('opcache.file_update_protection', (string) ($_SERVER['REQUEST_TIME'] - $realNow + 2));
    }

    $root = $config['docroot'];
    $asked = rawurldecode(strstr($_SERVER['REQUEST_URI'] . '?', '?', true));
    $segments = array();
    foreach (explode('/', $asked) as $segment) {
        if ($segment === '..') {
            array_pop($segments);
        } elseif ($segment !== '' && $segment !== '.') {
            $segments[] = $segment;
        }
    }

    $name = null;
    $extra = '';
    $walked = '';
    $slash = substr($asked, -1) === '/' ? '/' : '';
    $isFolder = strpos($asked, "\0") === false;
    while ($isFolder && $segments) {
        $walked .= '/' . array_shift($segments);
        $isFolder = @is_dir($root . $walked);
        if (!$isFolder && @is_file($root . $walked)) {
            $extra = ($segments ? '/' . implode('/', $segments) : '') . $slash;
            $name = $extra === '' || preg_match('/\.php$/i', $walked) ? $walked : null;
        }
    }
    if ($isFolder && !($walked === '' && $config['front_controller'])) {
        foreach (array('/index.html', '/index.php') as $index) {
            $name = is_file($root . $walked . $index) ? $walked . $index : $name;
        }
    }
    $isScript = $name !== null && preg_match('/\.php$/i', $name);
    if ($name === null && $config['front_controller']) {
        list($name, $extra, $isScript) = array('/' . $config['front_controller'], '', true);
    }
    clearstatcache();

    if (!$isScript) {
        $allowed = in_array($_SERVER['REQUEST_METHOD'], array('GET', 'HEAD', 'POST'), true);
        if ($name === null || !$allowed) {
            http_response_code($name === null ? 404 : 405);
            header('Content-Type: text/plain; charset=UTF-8');
            echo $name === null ? "Not Found\n" : "Method Not Allowed\n";
            return false;
        }
        $extension = strtolower(pathinfo($name, PATHINFO_EXTENSION));
        $type = isset($config['types'][$extension]) ? $config['types'][$extension] : 'application/octet-stream';
        header('Content-Type: ' . $type . (strpos($type, 'text/') === 0 ? '; charset=UTF-8' : ''));
        readfile($root . $name);
        return false;
    }

    unset($_SERVER['PATH_INFO'], $_SERVER['PATH_TRANSLATED']);
    if ($extra !== '') {
        $_SERVER['PATH_INFO'] = $extra;
    }
    $_SERVER = array_replace($config['env'], $_SERVER, array(
        'DOCUMENT_ROOT' => $root,
        'SCRIPT_FILENAME' => $root . $name,
        'SCRIPT_NAME' => $name,
        'PHP_SELF' => $name . $extra,
        'QUERY_STRING' => isset($_SERVER['QUERY_STRING']) ? $_SERVER['QUERY_STRING'] : '',
        'SERVER_SOFTWARE' => 'PHP Development Server',
        'SERVER_ADDR' => '127.0.0.1',
        'SERVER_PORT' => $config['port'],
        'REMOTE_PORT' => '50000',
    ));
    chdir(dirname($root . $name));
    return true;
})) {
    // Whether `php -S` applies these two to a router depends on its version.
    if (get_cfg_var('hopgate.auto_prepend_file')) {
        require get_cfg_var('hopgate.auto_prepend_file');
    }
    require $_SERVER['SCRIPT_FILENAME'];
    if (get_cfg_var('hopgate.auto_append_file')) {
        require get_cfg_var('hopgate.auto_append_file');
    }
}
