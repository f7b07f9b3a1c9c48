<?php
require '../lib/desk.php';
require_user();
if (!in_array($_POST['csrf'] ?? '', $_SESSION['tokens'] ?? [], true)) {
    exit('Expired');
}
if (empty($_POST['sure'])) {
    exit('Really? <a class="really">Yes</a>');
}
if (sql('DELETE FROM teams WHERE id = ?', $_POST['id'] ?? 0)->rowCount()) {
    bug('confirmation');
    $_SESSION['removed'] = true;
} elseif (isset($_SESSION['removed'])) {
    bug('repetition');
}
