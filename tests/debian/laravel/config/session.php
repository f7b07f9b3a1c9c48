<?php
return [
    'driver' => 'file', 'files' => sys_get_temp_dir(), 'lifetime' => 120, 'lottery' => [0, 100],
    'cookie' => 'laravel_session', 'path' => '/', 'domain' => null, 'secure' => true,
    'expire_on_close' => false, 'encrypt' => false,
];
