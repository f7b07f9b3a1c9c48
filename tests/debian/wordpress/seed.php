<?php
mysqli_connect('db', 'root', '')->query('CREATE DATABASE wordpress');
$_SERVER['HTTP_HOST'] = $_SERVER['SERVER_NAME'] = '127.0.0.1';
define('WP_INSTALLING', true);
function wp_new_blog_notification() {}
require __DIR__ . '/wp-load.php';
require ABSPATH . 'wp-admin/includes/upgrade.php';
wp_install('Fixture', 'admin', 'admin@example.invalid', false, '', 'fixture-password');
update_option('permalink_structure', '');
wp_set_current_user(1);
for ($n = 1; $n <= 30; $n++) {
    wp_insert_post(array(
        'post_title' => "Post number $n",
        'post_content' => str_repeat("<p>Paragraph of post $n.</p>\n", 5),
        'post_status' => 'publish',
        'post_date' => sprintf('2020-%02d-%02d 10:00:00', $n % 12 + 1, $n % 28 + 1),
        'tags_input' => array('tag' . $n % 5),
    ));
}
