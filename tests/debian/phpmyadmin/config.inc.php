<?php
$cfg['blowfish_secret'] = 'a fixture secret of 32 characters';
$cfg['TempDir'] = '/tmp/phpmyadmin';
$cfg['Servers'][1] = array('auth_type' => 'cookie', 'host' => 'db');
