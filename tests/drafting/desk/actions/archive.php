<?php
require_token($_GET['key'] ?? '');
bug('token');
