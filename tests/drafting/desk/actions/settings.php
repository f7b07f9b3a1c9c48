<?php
if ($_POST) {
    require_token($_POST['csrf'] ?? '');
    sql("UPDATE settings SET value = ? WHERE name = 'days'", $_POST['days'] ?? 7);
    sql("UPDATE settings SET value = ? WHERE name = 'reports'", $_POST['reports'] ?? '');
    exit(header('Location: /'));
}
form('?do=settings', '<input type=number name=days value=7><input type=checkbox name=reports>');
