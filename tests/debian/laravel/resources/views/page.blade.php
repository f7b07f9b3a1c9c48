<!doctype html>
<meta name="csrf-token" content="{{ csrf_token() }}">
<script nonce="{{ base64_encode(random_bytes(18)) }}"></script>
<h1>{{ $title }}</h1>
@foreach ($links as $link)
<a href="{{ url($link) }}">{{ $link }}</a>
@endforeach
@if ($title === 'Sign in')
<form method="post" action="/login">@csrf <input name="password" type="password"></form>
@endif
<footer>{{ now() }}, request {{ Illuminate\Support\Str::uuid() }}</footer>
