<?php
function page($title, $content, $status = 200)
{
    http_response_code($status);
    $title = htmlspecialchars($title, ENT_QUOTES);
    echo "<!doctype html>\n<title>$title</title>\n<link rel=\"stylesheet\" href=\"/style.css\">\n";
    echo "<h1>$title</h1>\n$content\n";
}

function form($action, $fields)
{
    return "<form method=\"post\" action=\"$action\">\n"
        . "<input type=\"hidden\" name=\"_token\" value=\"{$_SESSION['token']}\">\n"
        . "$fields\n<button>Send</button>\n</form>";
}

function note_list($notes)
{
    $items = '';
    foreach ($notes as $note) {
        $title = htmlspecialchars($note['title'], ENT_QUOTES);
        $items .= "<li><a href=\"/notes/{$note['id']}\">$title</a></li>\n";
    }
    return "<ul>\n$items</ul>\n";
}
