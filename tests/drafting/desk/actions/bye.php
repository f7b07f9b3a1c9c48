<?php
$_SESSION = [];
echo 'Bye';
