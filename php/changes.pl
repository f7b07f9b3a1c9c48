# Tells php/changes.php where to look, as PHP cannot ask the kernel for changed files by itself.
# Usage: FOLDERS... -- SKIPPED... For each line that it reads, it prints the length of a list and
# the list: the paths that may have changed, each ended by NUL. A folder whose contents may be new has a
# slash at its end. It ends if it cannot watch them all.
use strict;
use POSIX ();

my %calls = (x86_64 => [294, 254], aarch64 => [26, 27], riscv64 => [26, 27]);
my ($init, $add) = @{ $calls{ (POSIX::uname())[4] } or exit 1 };
my $EVENTS = 0x3CE;    # modify, attrib, close after writing, both moves, create and delete
my ($NEW, $OVERFLOW, $FOLDER, $NO_LINKS) = (0x180, 0x4000, 0x40000000, 0x3000000);

my ($split) = grep { $ARGV[$_] eq '--' } 0 .. $#ARGV;
my @roots = @ARGV[0 .. $split - 1];
my %skipped = map { $_ => 1 } @ARGV[$split + 1 .. $#ARGV];
my $queue = syscall($init, POSIX::O_NONBLOCK());
open(my $events, '<&=', $queue) or exit 1;
my %folders;

sub watch {
    my ($folder) = @_;
    return if $skipped{$folder};
    my $id = syscall($add, $queue, "$folder", $EVENTS | $NO_LINKS);
    exit 1 if $id < 0 && ($! == POSIX::ENOSPC() || $! == POSIX::ENOMEM());
    return if $id < 0;
    $folders{$id} = $folder;
    opendir(my $listing, $folder) or return;
    my @inside = map { "$folder/$_" } grep { !/^\.\.?\z/ } readdir $listing;
    closedir $listing;
    watch($_) for grep { lstat && -d _ } @inside;
}

watch($_) for @roots;
$| = 1;
while (<STDIN>) {
    my %changed;
    while (sysread($events, my $bytes, 1 << 16)) {
        my @fields = unpack('(l L x4 L/Z)*', $bytes);
        while (my ($id, $mask, $name) = splice(@fields, 0, 3)) {
            my @paths = $mask & $OVERFLOW ? @roots : length $name ? "$folders{$id}/$name" : ();
            my $is_new = $mask & $OVERFLOW || ($mask & $FOLDER && $mask & $NEW);
            $changed{ $is_new ? "$_/" : $_ } = 1 for @paths;
            map { watch($_) } @paths if $is_new;
        }
    }
    my $list = join('', map { "$_\0" } keys %changed);
    print length($list), "\n", $list;
}
