<?php
// A help desk for the explorer's tests. Each bug prints a line that PHP 7 and PHP 8 end differently.
session_start();

function bug($name, $value = 'word')
{
    echo "\nbug $name: ", $value == 0 ? 'old' : 'new', "\n";
}

function db()
{
    $db = new PDO('sqlite:/tmp/desk.sqlite');
    if (!$db->query("SELECT 1 FROM sqlite_master")->fetch()) {
        $db->exec("CREATE TABLE teams (id INTEGER PRIMARY KEY, name);
            CREATE TABLE tickets (id INTEGER PRIMARY KEY, title, hours, team_id);
            CREATE TABLE settings (name PRIMARY KEY, value);
            INSERT INTO teams VALUES (1, 'Sales');
            INSERT INTO settings VALUES ('days', '7'), ('reports', ''), ('photo', '')");
    }
    return $db;
}

function sql($text, ...$values)
{
    $query = db()->prepare($text);
    $query->execute($values);
    return $query;
}

function setting($name)
{
    return sql('SELECT value FROM settings WHERE name = ?', $name)->fetchColumn();
}

// Each token is good for one use.
function token()
{
    return $_SESSION['tokens'][] = bin2hex(random_bytes(16));
}

function require_token($token)
{
    $at = array_search($token, $_SESSION['tokens'] ?? [], true);
    if ($at === false) {
        http_response_code(403);
        exit('Expired');
    }
    unset($_SESSION['tokens'][$at]);
}

function form($action, $fields, $more = 'method="post"')
{
    echo "<form action='$action' $more><input type=hidden name=csrf value='", token(), "'>$fields</form>\n";
}

function require_user()
{
    if (empty($_SESSION['user'])) {
        exit(header('Location: /login.php'));
    }
}
