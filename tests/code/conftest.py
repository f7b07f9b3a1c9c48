import subprocess
from functools import cache

import pytest

from pipeline import assets
from pipeline.code import symbols


@pytest.fixture(scope="session")
def symbols_of(binary):
    @cache
    def ask(version, *options):
        command = [binary(version), *options, assets.PHP / "symbols.php"]
        return symbols.parse(subprocess.check_output(command))

    return ask
