<?php
require '../lib/desk.php';
require_user();
form('', '<input type=hidden name=id value="' . (int) ($_POST['id'] ?? 0) . '">', 'id=team');
echo '<button id="remove-team">Remove</button>';
