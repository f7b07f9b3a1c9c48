<?php
// The router for `php -S`. That server's own 404 page, MIME types and path rules change between
// PHP versions, so this decides every request itself, and sets $_SERVER as Apache would.
// It leaves no variable or function behind for the app to trip over.

require __DIR__ . '/watch.php';

if (call_user_func(function () {
    $config = require __DIR__ . '/config.php';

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
            $name = $extra === '' || preg_match('/\.ph(p|tml)$/i', $walked) ? $walked : null;
        }
    }
    if ($isFolder && !($walked === '' && $config['front_controller'])) {
        foreach (array('/index.html', '/index.php') as $index) {
            $name = is_file($root . $walked . $index) ? $walked . $index : $name;
        }
    }
    $isScript = $name !== null && preg_match('/\.ph(p|tml)$/i', $name);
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
        'REMOTE_PORT' => '50000',
    ), $config['server']);
    chdir(dirname($root . $name));
    foreach (function_exists('ini_set') ? call_user_func(require __DIR__ . '/own.php') : array() as $setting => $value) {
        @ini_set($setting, $value);
    }
    return true;
})) {
    require __DIR__ . '/script.php';
}
