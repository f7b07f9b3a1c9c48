<?php
if ($_POST) {
    require_token($_POST['csrf'] ?? '');
    if (!DateTime::createFromFormat('!d.m.Y', $_POST['due'] ?? '') || !strpos($_POST['mail'] ?? '', '@')) {
        exit('Check the form');
    }
    bug('form');
    if (isset($_POST['draft'])) {
        bug('button');
    }
    if (strlen($_POST['urgency'] ?? '') > 8) {
        bug('option');
    }
    $row = [$_POST['title'] ?? '', $_POST['hours'] ?? 1, $_POST['team_id'] ?? 1];
    sql('INSERT INTO tickets VALUES (NULL, ?, ?, ?)', ...$row);
    exit;
}
if (md5($_GET['view'] ?? '') === md5('totals-' . 2 * 3 . 'x')) {
    bug('setting');
}
foreach (sql('SELECT *, (SELECT name FROM teams WHERE id = team_id) AS team FROM tickets') as $row) {
    bug('stored value', $row['hours']);
    if (!$row['team'] && $row['team_id'] == 1) {
        bug('orphan');
    }
}
form('?do=tickets', '<table><input name=title><input name=mail type=email><input name=hours>
    <input name=due placeholder="dd.mm.yyyy"><select name=team_id><option value=1>Sales</select>
    <select name=urgency><option>low<option>high<option>immediate</select></table>
    <button name=save value=1>Save</button><button name=draft value=1>Draft</button>');
