<?php
$providers = array_map(function ($name) {
    return "Illuminate\\$name\\{$name}ServiceProvider";
}, ['Auth', 'Cache', 'Cookie', 'Database', 'Encryption', 'Filesystem', 'Queue', 'Session', 'Translation', 'View']);

return [
    'key' => str_repeat('k', 32),
    'cipher' => 'AES-256-CBC',
    'locale' => 'en',
    'providers' => array_merge($providers, [Illuminate\Foundation\Providers\ConsoleSupportServiceProvider::class, Routes::class]),
    'aliases' => ['Route' => Illuminate\Support\Facades\Route::class],
];
