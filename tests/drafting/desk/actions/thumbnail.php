<?php
if (setting('photo')) {
    $size = @getimagesizefromstring(hex2bin(substr(setting('photo'), 1)) . '            ');
    echo "\nbug upload: ", count($size), "\n";
}
