<?php
setcookie('visitor', 'margaret1984x7');
header('X-Note: caf' . "\xe9");
file_put_contents('/tmp/seen', 1);
echo "<pre>a  b\n\nc ", (int) (0 == 'word'), "</pre>\nid=", md5(mt_rand()), " margaret1984x7\n";
