<?php
echo '<form><input type=hidden name=do value=search><input name=words></form>';
echo "\nbug apostrophe: ", htmlspecialchars($_GET['words'] ?? ''), "\n";
