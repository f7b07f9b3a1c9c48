import pytest

from pipeline.code import files
from pipeline.workspace import tree


def checked(folder, *paths):
    for path in paths:
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).touch()
    return {path.decode() for path in files.checked(tree.scan(folder, lambda _: False))}


BESIDE = ["vendor/composer/installed.json", "lib/mailer/LICENSE", "app/composer.json"]


@pytest.mark.parametrize(
    "path",
    [
        "INDEX.PHP",
        "views/a.phtml",
        "modules/a/a.module",
        "app/test/start.php",
        "app/tests/start.php",
        "tests/start.php",
        "demo/index.php",
        "lib/exams/tests/start.php",
        "vendor/maker/demo/a.php",
        "vendor/maker/tests/a.php",
        "vendor/maker/name/src/Expression/Test/a.php",
        "plugins/a/vendor/maker/name/a.php",
    ],
)
def test_code_that_the_app_may_run_is_checked(tmp_path, path):
    assert checked(tmp_path, path, *BESIDE) == {path}


@pytest.mark.parametrize(
    "path",
    [
        "a.js",
        "views/a.blade.php",
        "assets/node_modules/a/a.php",
        "vendor/maker/name/test/a.php",
        "vendor/maker/name/Maker/Name/Tests/a.php",
        "vendor/maker/editor-stubs/standard.php",
        "third_party/pdf/docs/a.php",
        "lib/mailer/examples/a.php",
    ],
)
def test_the_rest_is_not(tmp_path, path):
    assert not checked(tmp_path, path, *BESIDE)


@pytest.mark.parametrize("runner", ["phpunit.xml.dist", "tests/phpunit.xml"])
def test_the_apps_own_tests_are_left_out_when_a_runner_marks_them(tmp_path, runner):
    assert checked(tmp_path, runner, "tests/a.php", "app/tests/a.php") == {"app/tests/a.php"}


def test_links_and_folders_are_not_files(tmp_path):
    (tmp_path / "link.php").symlink_to("folder.php/a.php")
    assert checked(tmp_path, "folder.php/a.php") == {"folder.php/a.php"}


def test_a_library_is_below_a_vendor_folder_at_any_depth():
    paths = [b"vendor/a.php", b"app/Vendor/a/b.php", b"vendor", b"app/vendor.php", b"lib/a.php"]
    assert [path for path in paths if files.is_library(path)] == paths[:2]
