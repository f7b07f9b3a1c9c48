<?php
require __DIR__ . '/../src/notes.php';

database()->exec("
    CREATE TABLE notes (id INTEGER PRIMARY KEY, title TEXT, pin INTEGER);
    INSERT INTO notes (title, pin) VALUES ('Shopping list', 0), ('Diary', 4711);
");
