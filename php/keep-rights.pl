# Runs a command that may write root's files even after it has changed to another user.
# Apache will not serve as root, and setup, commands and the clock's shared memory are root's.
# setpriv can do this too, but the images of PHP 5.6 and 7.0 lack it. Debian's Apache needs Perl.
require 'syscall.ph';

my ($SET_SECUREBITS, $NO_SETUID_FIXUP, $AMBIENT, $RAISE) = (28, 4, 47, 2);
my @rights = (0, 1, 3);  # CAP_CHOWN, CAP_DAC_OVERRIDE, CAP_FOWNER
sub must { $_[0] == 0 or die "Apache cannot be given the right to write the app's files: $!\n" }

my ($header, $sets) = (pack('Li', 0x20080522, 0), "\0" x 24);
must(syscall(SYS_capget(), $header, $sets));
my @sets = unpack('L6', $sets);
$sets[2] |= 1 << $_ for @rights;  # the inheritable ones
$sets = pack('L6', @sets);
must(syscall(SYS_capset(), $header, $sets));
must(syscall(SYS_prctl(), $SET_SECUREBITS, $NO_SETUID_FIXUP, 0, 0, 0));
must(syscall(SYS_prctl(), $AMBIENT, $RAISE, $_, 0, 0)) for @rights;
exec @ARGV or die "$ARGV[0]: $!\n";
