<?php
PHP_SAPI === 'cli' or exit('No');
require 'lib/desk.php';
echo "\nbug job: ", setting('days') * 24, "\n";
