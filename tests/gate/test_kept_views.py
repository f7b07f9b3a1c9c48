"""A rerun that takes most views from the last one ends as one that makes them all anew."""

from tests.driver import ON_OLD


def test_adding_a_normalizer_gives_the_same_reports_with_and_without_the_kept_views(app):
    app.php(
        "index.php",
        f"""header("X-Page: head$_GET[n]"); mail('a@b.test', 'Hi', "mail$_GET[n]");
        echo '<input name="_token" value="', uniqid(), '">  page ', $_GET['n'], ' ', PHP_VERSION;
        if ($_GET['n'] == 9) var_dump({ON_OLD});""",
    )
    paths = [f"/?n={n}" for n in range(1, 10)]
    app.requests(*paths, normalize=["csrf"])
    app.hop(code=1)
    patterns = ("  page 1", "head2", "mail3", "<CSRF>(?=.*page 4)")
    app.requests(*paths, normalize=["csrf", *({"pattern": p, "in": "all"} for p in patterns)])

    def reports():
        assert not app.hop(code=1).started_php
        return app.report(), app.transcript(), (app.out / "hop-php8.0.txt").read_text()

    (kept,) = app.state.rglob("views-8.0")
    written = kept.stat().st_mtime_ns
    quick = reports()
    assert kept.stat().st_mtime_ns == written
    assert quick[1].count("<VOLATILE>") == len(patterns)
    kept.unlink()
    (app.out / "hop-php8.0.json").unlink()
    assert reports() == quick
