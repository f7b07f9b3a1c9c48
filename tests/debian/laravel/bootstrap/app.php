<?php
use Illuminate\Contracts;
use Illuminate\Foundation;

class HttpKernel extends Foundation\Http\Kernel
{
    protected $middlewareGroups = ['web' => [
        Illuminate\Cookie\Middleware\EncryptCookies::class,
        Illuminate\Session\Middleware\StartSession::class,
        Foundation\Http\Middleware\VerifyCsrfToken::class,
    ]];
}

class Routes extends Foundation\Support\Providers\RouteServiceProvider
{
    public function map()
    {
        Route::middleware('web')->group(base_path('routes/web.php'));
    }
}

$app = new Foundation\Application(dirname(__DIR__));
$app->singleton(Contracts\Http\Kernel::class, HttpKernel::class);
$app->singleton(Contracts\Console\Kernel::class, Foundation\Console\Kernel::class);
$app->singleton(Contracts\Debug\ExceptionHandler::class, Foundation\Exceptions\Handler::class);
// Laravel 6 would turn the deprecations of PHP 8.1 into exceptions.
$app->afterBootstrapping(Foundation\Bootstrap\HandleExceptions::class, function () {
    error_reporting(E_ALL & ~E_DEPRECATED);
});
return $app;
