import pytest

from pipeline.code import symbols
from pipeline.errors import Unavailable


def test_each_php_lists_its_own_names(symbols_of):
    old, new = symbols_of("7.4"), symbols_of("8.1")
    assert "each" in old.functions.split()
    assert "each" not in new.functions.split()
    assert {"ArrayObject", "Stringable"} <= set(new.classes.split())
    assert "FILTER_FLAG_HOST_REQUIRED" in set(old.constants.split()) - set(new.constants.split())
    assert "standard" in new.extensions.split()


def test_names_of_the_command_line_alone_are_left_out(symbols_of):
    assert "STDIN" not in symbols_of("8.1").constants.split()


def test_names_of_a_prepended_file_are_left_out(symbols_of, tmp_path):
    (tmp_path / "first.php").write_text("<?php class A {} function a() {} const A = 1; echo 'x';")
    assert symbols_of("7.4", "-d", f"auto_prepend_file={tmp_path}/first.php") == symbols_of("7.4")


@pytest.mark.parametrize("output", [b"", b"functions=a\nclasses=b\nconstants=c\nextensions=Co"])
def test_a_list_that_was_cut_short_is_refused(output):
    with pytest.raises(Unavailable, match="did not list"):
        symbols.parse(output)
