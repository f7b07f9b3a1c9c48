<?php
function page($title, array $links = [])
{
    return view('page', compact('title', 'links'));
}

Route::get('/', function () {
    return page('Home', session('user') ? ['/admin/reports', '/logout'] : ['/login', '/shop']);
});
Route::get('/login', function () {
    return page('Sign in');
});
Route::post('/login', function () {
    session(['user' => request('password') === 'fixture']);
    return redirect('/');
});
Route::get('/logout', function () {
    session()->flush();
    return redirect('/');
});
Route::get('/shop', function () {
    return page('Shop', preg_filter('/^/', '/shop/', range('a', 'z')));
});
Route::get('/shop/{letter}', function ($letter) {
    return page("Items under $letter", ["/shop/$letter/1", "/shop/$letter/2"]);
});
Route::get('/shop/{letter}/{id}', function ($letter, $id) {
    return page("Item $letter$id");
});
Route::prefix('admin')->group(function () {
    Route::get('reports', function () {
        abort_unless(session('user'), 403);
        return page('Reports');
    });
});
// Only artisan can see these.
foreach (['about', 'terms'] as $name) {
    Route::view("/$name", 'page', ['title' => $name, 'links' => []]);
}
