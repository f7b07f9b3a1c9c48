<?php
if (!empty($_FILES['photo']['name'])) {
    require_token($_POST['csrf'] ?? '');
    sql("UPDATE settings SET value = ? WHERE name = 'photo'", 'x' . bin2hex(file_get_contents($_FILES['photo']['tmp_name'])));
    exit(header('Location: /?do=photo'));
}
if (setting('photo')) {
    echo '<img src="?do=thumbnail">';
}
form('?do=photo', '<input type=file name=photo>', 'method=post enctype=multipart/form-data');
