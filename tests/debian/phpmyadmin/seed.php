<?php
$db = mysqli_connect('db', 'root', '');
$db->query('CREATE DATABASE shop');
$db->query('CREATE TABLE shop.items (id INT PRIMARY KEY, name TEXT, price DECIMAL(8, 2))');
$db->query("INSERT INTO shop.items VALUES (1, 'Pen', 1.50), (2, 'Ink', 4.25)");
