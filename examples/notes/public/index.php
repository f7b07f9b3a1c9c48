<?php
require __DIR__ . '/../src/notes.php';
require __DIR__ . '/../src/pages.php';

session_start();
if (empty($_SESSION['token'])) {
    $_SESSION['token'] = bin2hex(random_bytes(16));
}
$path = parse_url($_SERVER['REQUEST_URI'], PHP_URL_PATH);
$posted = $_SERVER['REQUEST_METHOD'] === 'POST';

if ($posted && (!isset($_POST['_token']) || $_POST['_token'] !== $_SESSION['token'])) {
    page('Expired', '<p>Go back and try again.</p>', 419);
} elseif ($path === '/login' && $posted) {
    $_SESSION['user'] = $_POST['password'] === 'example' ? $_POST['user'] : null;
    header('Location: ' . ($_SESSION['user'] ? '/' : '/login?failed=1'));
} elseif ($path === '/login') {
    page('Sign in', form('/login', '<input name="user"> <input name="password" type="password">'));
} elseif ($path === '/notes' && $posted && !empty($_SESSION['user'])) {
    header('Location: /notes/' . add_note($_POST['title']));
} elseif ($path === '/notes' && $posted) {
    header('Location: /login');
} elseif (preg_match('~^/notes/(\d+)$~', $path, $match) && ($note = find_note($match[1]))) {
    page($note['title'], '<p><a href="/">All notes</a></p>');
} elseif ($path === '/api/unlock') {
    $note = find_note($_GET['note']);
    header('Content-Type: application/json');
    echo json_encode(array('code' => $_GET['code'], 'unlocked' => unlocks($note, $_GET['code'])));
} elseif ($path === '/') {
    page('Notes', note_list(all_notes()) . form('/notes', '<input name="title">'));
} else {
    page('Not found', '<p>There is no such page.</p>', 404);
}
