<?php
session_start();
$options = ['header' => 'Authorization: Bearer sample', 'ignore_errors' => true];
file_get_contents('http://api.test/', false, stream_context_create(['http' => $options]));
(new PDO('sqlite:/tmp/db'))->exec("CREATE TABLE log (line); INSERT INTO log VALUES ('b'), ('a')");
echo 'PHPSESSID=', session_id(), ' ', (int) (0 == 'word');
