<?php
require '../lib/desk.php';
require_user();
if (($_POST[strrev('maet')] ?? '') === '1') {
    bug('script');
}
