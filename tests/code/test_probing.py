"""Source with probes does what it did, and the probes say which lines ran."""

import subprocess

import pytest

from pipeline import assets
from pipeline.code import probing
from pipeline.replay import phplog

# A line that must count as run ends in `#run`, and one that must not in `#not`.
PROGRAMS = {
    "branches": """<?php
$a = 1; #run
if ($a > 1) #run
    echo 'big'; #not
elseif ($a) #run
    if (!$a) echo 'inner'; #run
    else
        echo 'dangling'; #run
else
    echo 'none'; #not
foreach (array(1, 2) as $b) #run
    if ($b > 1) echo $b; else echo '-'; #run
for (; 0;)
    echo 'never'; #not
do
    $a++; #run
while ($a < 3);
while ($a--); #run
switch ('b') { #run
    case 'a':
        echo 'a'; #not
    case 'b';
    case $a ? 'c' : 'd':
        echo 'b'; #run
        break; #run
    default:
        echo 'default'; #not
}
goto end; #run
echo 'skipped'; #not
end:
echo 'end'; #run
""",
    "leaving": """<?php
function stop() {
    echo 'stop'; #run
    exit; #run
}
function unused() {
    return 1; #not
}
try {
    throw new Exception('a'); #run
    echo 'after'; #not
} catch (Exception $e) {echo 'caught'; #run
} finally {
    echo 'finally'; #run
}
stop(); #run
echo 'after'; #not
""",
    "one function": "<?php\nfunction unused() {\n    return 1; #not\n}\n",
    "expressions": """<?php
const A = true ? 1 : 2;
class B { const C = A && 1; public $d = A ?: 2; function e($f = A ? 1 : 2) {
    static $g = A || 0; return $f + $g; } }
$none = null; $list = array(3, 4);
var_dump($none ?: 0 ?: 'c', 0 || 'a' ? 'x' : 'y', !$b = 0 ? 1 : 0, $b, 1 AND 0, 0 or'a');
var_dump($c = 0 and 1, $c, "{$list[$none ? 0 : 1]}", (new B)->e(), 1 xor 1 && 0, 'a' . 0?1:2);
$none or print('or'); #run
function same($a, $b) { return$a==$b; }
var_dump(same(1, 2), $d = 1 < 2, array(1 > 0 => in_array(3, $list)), $e = 1 && $f = 2 == 2, $f);
var_dump(!$g = 1 == 2, $g, 1 == $h = 5, $h, $i = 1 == 1 and 0, $i, @$j == 0, (int) '1' === 1);
var_dump(print 1 == 2, 1 + 2, $k = 0 || 'a' ?: 'b', $k, 'a' . 1 <> 2, 1 & 2 == 2, (string) 1 < 2);
""",
    "namespaces": """<?php
declare(ticks=1);
namespace {
}
namespace A {
    /** kept */
    class B { function c() {
        return __LINE__; #run
    } }
    $b = new \\ReflectionClass('A\\B'); #run
    echo $b->getDocComment(), $b->newInstance()->c();
}
""",
    "template": """<p><?= /* first */ strlen('a') ?>

<?php foreach (array(1, 0) as $a): ?>
  <?php if ($a): ?>
    <?= $a ?>
  <?php elseif ($a > 5): ?>
    never
  <?php else: ?>
    <? echo 'short' #run ?>
  <?php endif ?>
<?php endforeach; switch (1): ?>
<?php case 1: ?> one <?php break; endswitch; for ($a = 0; $a < 2; $a++): ?>
<?=$a; echo abs(2); abs(3) ?><?php endfor; while ($a--) echo $a ?>
end""",
    "heredoc": """<?php
foreach (array(1) as $a) echo <<<TEXT
if ($a) { $a ? 1 : 2; }
TEXT;
if (<<<'TEXT'
a
TEXT
) echo __LINE__; #run
""",
    "generators": """<?php
function numbers() {
    if (yield 1) { #run
        echo 'sent'; #run
    }
    yield 2; #run
    echo 'after'; #not
}
$a = numbers();
echo $a->send(true);
""",
    "the end": """<?php
foreach (array_keys($GLOBALS) as $name) { unset($GLOBALS[$name]); }
class A { function __destruct() {
    echo 'destructor'; #run
} }
$a = new A;
register_shutdown_function(function () {
    echo 'shutdown'; #run
    exit;
});
ob_start(function ($text) {
    return strtoupper($text); #run
});
""",
}
NEWER = {
    "strict": "<?php\ndeclare(strict_types=1);\nnamespace A;\nuse B;\necho abs(1);\necho 2; #run",
    "match": """<?php
enum A: int { case B = true ? 1 : 2; }
#[Attribute(1 ? 1 : 2)]
class C {}
echo match (A::B->value) { 0 => throw new Error, 1 => 0 ? 'a' : 'b', default => 'c' }; #run
echo (fn ($a) => $a ?? 0 ? 'd' : 'e')('f'), null ?? 0 ? 'g' : 'h';
""",
}
HANDLERS = """<?php
class A {
    function start() { return set_error_handler(array($this, 'hidden'), E_USER_NOTICE); }
    private function hidden($level, $message) { echo "[$message ", error_reporting(), ']'; }
    function fail() { trigger_error('one'); trigger_error('two', E_USER_WARNING); }
}
error_reporting(0);
restore_error_handler();
@trigger_error('three');
$last = error_get_last();
$a = new A;
var_dump($last['message'], $a->start());
$a->fail();
echo set_error_handler(function ($level, $message) { throw new Exception($message); })?'a':'b';
try { trigger_error('four'); } catch (Exception $e) { echo $e->getMessage(); }
restore_error_handler();
$a->fail();
var_dump(is_array(set_error_handler(null)));
trigger_error('five');
"""


@pytest.fixture
def run(binary, tmp_path):
    """The output, and the log, of a script that php/probes.php watches."""
    (tmp_path / "run").mkdir()
    for name in ("probes.php", "tell.php"):
        (tmp_path / name).write_bytes((assets.PHP / name).read_bytes())

    def go(version, source, *options, watched=True):
        (tmp_path / "run/log").write_bytes(b"")
        (tmp_path / "a.php").write_bytes(source)
        prepended = tmp_path / "probes.php" if watched else ""
        command = [binary(version), "-n", "-d", f"auto_prepend_file={prepended}", *options]
        output = subprocess.check_output([*command, tmp_path / "a.php"])
        return output, phplog.read((tmp_path / "run/log").read_bytes(), str(tmp_path))

    return go


@pytest.mark.parametrize(
    ("version", "name"),
    [*((v, name) for v in ("7.3", "8.5") for name in PROGRAMS), *(("8.5", n) for n in NEWER)],
)
def test_probes_change_nothing_and_tell_the_lines(run, version, name):
    source = (PROGRAMS | NEWER)[name].encode()
    probed = probing.with_probes(source, 100)
    output, log = run(version, probed.source)
    assert output == run(version, source, watched=False)[0]
    assert output == run(version, probed.source, watched=False)[0]
    assert probed.source.count(b"\n") == source.count(b"\n")
    ran = {line for each in log.ran for line in probed.probes[each - 100].lines}
    known = {line for probe in probed.probes for line in probe.lines}
    for number, line in enumerate(source.split(b"\n"), 1):
        assert b"#run" not in line or number in ran, line
        assert b"#not" not in line or number in known - ran, line


@pytest.mark.parametrize("version", ["7.3", "8.5"])
@pytest.mark.parametrize("is_library", [False, True])
def test_every_error_is_seen_and_the_apps_handlers_notice_nothing(run, version, is_library):
    source = HANDLERS.encode()
    probed = probing.with_errors_shown(source) if is_library else probing.with_probes(source, 1)
    output, log = run(version, probed.source)
    assert output == run(version, source, watched=False)[0]
    assert output == run(version, probed.source, watched=False)[0]
    assert [(error.level, error.message, error.line) for error in log.raised] == [
        ("notice", "three", 9),
        ("notice", "one", 5),
        ("warning", "two", 5),
        ("notice", "four", 15),
        ("caught", "Exception: four", 14),
        ("notice", "five", 19),
    ]


def test_without_short_tags_they_are_text(run):
    source = b"<?xml version='1.0'?><? if (a) b(); ?><?php echo abs(1); echo 2;"
    probed = probing.with_probes(source, 1, short_tags=False)
    output, log = run("7.4", probed.source, "-d", "short_open_tag=0")
    assert (output, log.ran) == (b"<?xml version='1.0'?><? if (a) b(); ?>12", [1, 2])


@pytest.mark.parametrize(
    "source",
    [
        b"<?php\ndefine('A', 1);\n$b['c'] = array(dirname(__FILE__));\n",
        b"# <?php exit() ?>\nadmin:secret\n",
        b"<?php /* a:1:{} */ ?>",
    ],
)
def test_settings_and_data_that_an_app_may_read_as_text_stay_as_they_are(source):
    assert probing.with_probes(source, 1).source == source


@pytest.mark.parametrize("source", [b"<?php if (", b"<?php a(); b(); __HALT_COMPILER();"])
def test_some_files_cannot_take_probes(source):
    assert probing.with_probes(source, 1) is None


def test_a_long_chain_of_else_if_needs_no_deep_recursion():
    source = b"<?php " + b"if ($a) b(); else " * 3000 + b";"
    assert len(probing.with_probes(source, 1).probes) == 6001


def test_a_long_chain_of_operators_takes_probes():
    source = b"<?php $a = " + b"$b . " * 20000 + b"1 || 2;"
    assert len(probing.with_probes(source, 1).probes) == 4
