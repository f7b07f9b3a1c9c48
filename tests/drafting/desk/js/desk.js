// Only read, never run: the page has no jQuery.
$(document).on('click', '.peek', function () {
    var team = $(this).attr('data-team');
    $.post('ajax/peek.php', 'team=' + team);
});
$(document).on('click', '#remove-team, .really', function () {
    var data = $('form#team').serialize();
    if ($(this).hasClass('really')) { data += '&sure=yes'; }
    $.post('ajax/remove.php', data);
});
