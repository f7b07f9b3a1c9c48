<?php
require 'lib/desk.php';
db();
if (($_POST['user'] ?? '') === 'pat' && ($_POST['password'] ?? '') === 'open sesame') {
    $_SESSION['user'] = 'pat';
    exit(header('Location: /'));
}
echo '<form method=post><input name=user><input name=password type=password><button>Go</button></form>';
