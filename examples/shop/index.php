<?php
session_start();
if (empty($_SESSION['token'])) {
    $_SESSION['token'] = bin2hex(random_bytes(16));
}
$prices = array('Bolts' => 4, 'Nuts' => 3);
echo "<!doctype html>\n<title>Shop</title>\n";

if ($_SERVER['REQUEST_METHOD'] === 'POST' && $_POST['token'] === $_SESSION['token']) {
    $item = isset($_POST['item'], $prices[$_POST['item']]) ? $_POST['item'] : 'Bolts';
    $quantity = isset($_POST['quantity']) ? $_POST['quantity'] : 0;
    // On PHP 7 a blank equals 0, and so does a word.
    if ($quantity == 0) {
        echo "<p>Say how many you want.</p>\n";
    } else {
        echo "<p>Thank you. Your $item cost ", (int) $quantity * $prices[$item], ".</p>\n";
    }
} else {
    echo "<form method=\"post\">\n<input type=\"hidden\" name=\"token\" value=\"$_SESSION[token]\">\n";
    echo "<select name=\"item\"><option>Bolts</option><option>Nuts</option></select>\n";
    echo "<input name=\"quantity\">\n<button>Order</button>\n</form>\n";
}
