<?php
require 'lib/desk.php';
require_user();
$action = $_GET['do'] ?? 'home';
if (!preg_match('/^[a-z]+$/', $action) || !is_file("actions/$action.php")) {
    http_response_code(404);
    exit('No such page');
}
require "actions/$action.php";
