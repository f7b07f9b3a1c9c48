import itertools
import os
import subprocess

import pytest
from msgspec.structs import replace

from pipeline.code import removed, versions
from pipeline.workspace import tree


@pytest.fixture
def find(tmp_path, symbols_of):
    """PHP 8 lost no class that every build of 7.4 has, so the old side gets some more names."""
    old, new = symbols_of("7.4"), symbols_of("8.1")
    old = replace(old, classes=old.classes + r" Gone Ext\Lost", constants=old.constants + " GONE")
    app = tmp_path / "app"

    def read(path):
        run.read.append(path)
        return (app / os.fsdecode(path)).read_bytes()

    def run(files, old=old, php="8.1.7"):
        for name, code in files.items():
            (app / name).parent.mkdir(parents=True, exist_ok=True)
            (app / name).write_text(f"<?php {code}")
        run.read = []
        return removed.uses(tree.scan(app, lambda _: False), read, old, new, php, tmp_path / "memo")

    return run


USES = r"""
\EACH /* why */ ($a);
$b = ['k'=>each($a)];
namespace N; each($a);
use function each as step; step($a);
namespace A { use function B\each; } namespace C { each($a); }
class A { function each() { return each($this->a); } }
namespace N { function each() {} } namespace { each($a); }
$b = $a{0} . each($c{1});
array_map('each', $a);
array_udiff($a, $b, "\\each");
call_user_func('Gone::make');
new Gone;
Gone::make();
Gone::$a;
echo Gone::A;
class A extends Gone {}
class A implements Countable, Gone {}
namespace N; use Gone; new Gone;
namespace N; use Ext\{Lost as Found}; new Found;
namespace N; use Ext as E; new E\Lost;
namespace Ext; new namespace\Lost;
namespace N; f(GONE);
class A { const GONE = GONE; }
function f($a = GONE) {}
echo "{$a[GONE]}";
?><p><?= GONE ?>
@each($a);
if (PHP_VERSION_ID < 50300) die(); each($a);
if (PHP_VERSION_ID >= 50300) each($a);
if (function_exists('strlen')) each($a);
if (function_exists('of_the_app')) each($a);
if (defined('STDIN')) {} else each($a);
if (!function_exists('each')) each($a);
if (function_exists('each') || $b) each($a);
if (function_exists('each')) {} each($a);
if (function_exists('each')) {} else { each($a); }
if ($b) {} elseif (each($a)) {} elseif (true) {}
each($a) && function_exists('each');
if (!function_exists('each') && $b) return; each($a);
if (!function_exists('each')) { if ($b) return; } each($a);
if ($b) { if (PHP_MAJOR_VERSION > 7) return; } each($a);
if (PHP_MAJOR_VERSION > 7) return; function f() { each($a); }
if (PHP_MAJOR_VERSION > 7) return; class A { function f() { each($a); } }
foreach ($b as $c) { if (PHP_MAJOR_VERSION > 7) break; } each($a);
goto a; return; a: each($a);
$old = PHP_VERSION_ID < 80000; $old = $b; if ($old) each($a);
$old = PHP_VERSION_ID < 80000; change($old); if ($old) each($a);
if ($b) $old = PHP_VERSION_ID < 80000; if ($old) each($a);
if ($b) { $new = PHP_VERSION_ID >= 80000; } if (!$new) each($a);
$old = PHP_VERSION_ID < 80000; function f() { if ($old) each($a); }
if (version_compare($b, '8', '<')) each($a);
switch (true) { case PHP_MAJOR_VERSION > 7: f(); case false: each($a); }
switch ($b) { case 1: return; default: each($a); }
if (PHP_VERSION_ID < 50000) { function each() {} } each($a);
"""
NOT_USES = r"""
$a->each(); $a?->each(); A::each(); $a -> each(); $each(); $a->GONE; A::GONE; $GONE;
echo 'each($a)', "GONE $a[GONE]"; /* each($a) */ ?> each($a)
class A { const GONE = 1; function each() {} }
$a instanceof Gone; try {} catch (Gone $e) {} function f(Gone $a): Gone {} Gone::class;
use Gone; use function each; f(GONE: 1); echo gone;
namespace N; new Gone; A\each();
namespace N; function each() {} each($a);
namespace N; use function A\b, A\each; each($a);
use A\{function each, Gone}; each($a); new Gone;
array_map('trim', ['each']); array_filter('each'); $a->array_map('each'); new Each('each');
define('GONE', 1); echo GONE;
const GONE = 1; echo GONE;
class_alias('A', 'Gone'); new Gone;
if (function_exists('each')) each($a);
if ($b && \is_callable("each")) { each($a); }
function_exists('each') and each($a);
!function_exists('each') || each($a);
if (function_exists('each') === false) {} else { each($a); }
echo defined('GONE') ? GONE : 0;
if (class_exists(Gone::class, false)) { class A extends Gone {} }
if (!class_exists('Gone')) return; class A extends Gone { function f() { each($a); } }
if (extension_loaded('long gone')) each($a);
if (!extension_loaded('Standard')) each($a);
if (version_compare(PHP_VERSION, '8.0.0', '<')) each($a);
if (version_compare(phpversion(), '8.0') < 0) each($a);
if (version_compare('5.4', PHP_VERSION) === 1) each($a);
if (version_compare(PHP_VERSION, 5.4, 'lt')) each($a);
if (PHP_VERSION < '5.4' || (float) phpversion() < 7.4 || substr(PHP_VERSION, 0, 1) == 5) each($a);
if ($b): elseif (\PHP_VERSION_ID >= 80000): else: each($a); endif;
if (PHP_MAJOR_VERSION > 7) {} else if ($b) each($a);
function f() { if (!function_exists('each')) { g(); throw new E; } each($a); }
function f() { if (PHP_MAJOR_VERSION > 7) { if ($b) return 1; else exit; } each($a); }
function_exists('each') or die('no'); each($a);
foreach ($b as $c) { if (PHP_MAJOR_VERSION > 7) continue; each($a); }
function f() { $old = PHP_VERSION_ID < 80000; if ($old) each($a); return $old ? each($a) : 0; }
switch (true) { case function_exists('each'): each($a); break; default: f(); }
switch (PHP_MAJOR_VERSION) { case 8: break; default: each($a); }
echo match (true) { defined('GONE') => GONE, default => 0 };
"""


@pytest.mark.parametrize("code", USES.strip().splitlines())
def test_a_use_that_the_new_php_may_reach_is_found(find, code):
    assert len(find({"a.php": code})) == 1


@pytest.mark.parametrize("code", NOT_USES.strip().splitlines())
def test_a_guarded_use_or_a_mere_mention_is_not(find, code):
    assert find({"a.php": code}) == []


def test_a_finding_has_the_place_the_name_and_the_version(find):
    assert find({"vendor/a/b/c.inc": "\nEach($a);\nnew gone(GONE);"}) == [
        (b"vendor/a/b/c.inc", 2, "each() is not in PHP 8.1"),
        (b"vendor/a/b/c.inc", 3, "GONE is not in PHP 8.1"),
        (b"vendor/a/b/c.inc", 3, "class Gone is not in PHP 8.1"),
    ]


POLYFILL = "if (!function_exists('each')) { function each(&$a) {} }"


def test_a_polyfill_counts_but_a_stub_does_not(find):
    assert find({"a.php": "each($a);", "vendor/a/b/stubs/c.php": POLYFILL})
    assert not find({"vendor/a/b/c.php": POLYFILL})


def test_a_polyfill_opens_the_branch_that_tests_for_it(find):
    assert not find({"a.php": "if (function_exists('each')) create_function('', '');"})
    assert find({"b.php": POLYFILL}) == [(b"a.php", 1, "create_function() is not in PHP 8.1")]


def test_after_one_edit_one_file_is_read(find):
    first = find({"a.php": "each($a);", "b.php": "1;", "c.php": "2;"})
    assert find({"b.php": "3;"}) == first
    assert find.read == [b"b.php"]


def test_what_was_found_for_another_php_is_not_reused(find):
    assert not find({"a.php": "if (PHP_VERSION_ID > 80107) each($a);"})
    assert find({}, php="8.1.8")


def test_thousands_of_lost_names_fit_in_the_pattern(find, symbols_of):
    real = symbols_of("7.4")
    old = replace(
        real,
        functions=" ".join(f"x{name}" for name in real.functions.split()),
        classes=" ".join(f"X{name}" for name in real.classes.split()),
        constants=" ".join(f"X{name}" for name in real.constants.split()),
    )
    assert len(find({"a.php": "xarray_key_exists(XPHP_EOL); xarray_key_none();"}, old)) == 2


def test_very_long_conditions_do_not_overflow(find):
    chain = "if ($b) return; else " * 1500
    assert find({"a.php": f"{chain} f(); if ({'$b || ' * 3000} $c) each($a);"})


def test_versions_are_ordered_as_php_orders_them(binary):
    some = ["8", "8.0", "8.0.0", "8.0.0-dev", "8.0.0RC1", "8.0.0beta2", "8.0.0pl1", "7.4.33-1+a"]
    pairs = list(itertools.product(some, some))
    code = "".join(f"echo version_compare('{left}', '{right}'), ' ';" for left, right in pairs)
    said = subprocess.check_output([binary("8.1"), "-r", code]).split()
    assert [versions.compare(*pair) for pair in pairs] == list(map(int, said))
