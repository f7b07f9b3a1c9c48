<?php
function database()
{
    return new PDO('sqlite:' . sys_get_temp_dir() . '/notes.sqlite');
}

function all_notes()
{
    return database()->query('SELECT * FROM notes ORDER BY id')->fetchAll(PDO::FETCH_ASSOC);
}

function find_note($id)
{
    $query = database()->prepare('SELECT * FROM notes WHERE id = ?');
    $query->execute(array($id));
    return $query->fetch(PDO::FETCH_ASSOC);
}

function add_note($title)
{
    $database = database();
    $database->prepare('INSERT INTO notes (title, pin) VALUES (?, 0)')->execute(array($title));
    return $database->lastInsertId();
}

// A note with no PIN has the PIN 0, and on PHP 7 any word equals 0.
function unlocks($note, $code)
{
    return (int) $note['pin'] == $code;
}
