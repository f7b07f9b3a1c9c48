import os

import pytest

from pipeline.sandbox import locales


@pytest.mark.skipif(not os.path.isdir("/usr/share/i18n/locales"), reason="needs Debian's locales")
def test_a_locale_that_the_app_asks_for_is_made(app):
    app.page("setlocale(LC_ALL, 'de_DE.UTF-8'); echo 3.5, ' ', setlocale(LC_TIME, 'fr_FR');")
    assert "locales" not in app.hop(code=1).text
    assert app.bodies() == ["3,5 fr_FR"]


def test_the_baseline_names_a_missing_one(app):
    app.page("setlocale(LC_ALL, 'xx_XX.UTF-8', 'xx_XX'); echo 3.5;")
    assert "missing here: xx_XX.UTF-8." in " ".join(app.baseline().text.split())


def test_settings_count_only_when_a_call_takes_a_variable():
    setting = b"$config['locale'] = 'de_DE.utf8'; define('APP_LOCALE', 'nl_NL');"
    assert locales.wishes([setting, b"setlocale(LC_ALL, 0); $x->setLocale($a, $b);"]) == []
    assert locales.wishes([setting, b"setlocale(LC_ALL, $l);"]) == [("de_DE.utf8",), ("nl_NL",)]
