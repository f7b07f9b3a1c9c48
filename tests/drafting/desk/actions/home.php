<script src="js/desk.js"></script>
<a href="?do=bye">Leave</a> <a href="?do=tickets">Tickets</a> <a href="?do=teams">Teams</a>
<a href="?do=settings">Settings</a> <a href="?do=photo">Photo</a> <a href="?do=search">Search</a>
<a href="?do=archive&amp;key=<?= token() ?>">Archive</a>
<span class="peek" data-team="1">Peek</span>
<?php
bug('sign-in');
if (setting('reports')) {
    echo '<a href="?do=tickets&amp;view=totals-', 2 * 3, 'x">Totals</a>';
}
if (isset($_GET['debug'])) {
    bug('parameter');
}
switch ($_GET['sort'] ?? '') {
    case 'oldest':
        bug('constant');
}
