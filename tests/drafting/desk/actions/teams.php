<script src="js/desk.js"></script>
<?php foreach (sql('SELECT * FROM teams') as $team): ?>
<button data-dialog="ajax/team.php" data-id="<?= $team['id'] ?>">Remove</button>
<?php endforeach;
