"""Real apps, taken out of the images that build.sh makes. Only their configuration is kept here."""

import shutil
import subprocess
from pathlib import Path

HERE = Path(__file__).parent
DATABASE = {"name": "db", "image": "hopgate-test-mariadb"}
SERVE = {"setup": "php seed.php", "services": [DATABASE]}
WORDPRESS_SIGN_IN = [
    {"path": "/wp-login.php"},
    {
        "method": "POST",
        "path": "/wp-login.php",
        "form": {"log": "admin", "pwd": "fixture-password", "testcookie": 1},
        "expect": 302,
    },
]


def extract(folder, target, version="7.4"):
    target.mkdir(parents=True, exist_ok=True)
    pack = ["docker", "run", "--rm", "--network=none", f"hopgate-test-php:{version}", "tar"]
    packed = subprocess.run([*pack, "-C", folder, "-ch", "."], capture_output=True).stdout
    subprocess.run(["tar", "-C", target, "--no-same-owner", "-x"], input=packed, check=True)


def wordpress(path):
    extract("/usr/share/wordpress", path)
    shutil.copytree(HERE / "wordpress", path, dirs_exist_ok=True)


def phpmyadmin(path):
    """Its libraries and its configuration stay where Debian has them, in the image."""
    extract("/usr/share/phpmyadmin", path)
    shutil.copytree(HERE / "phpmyadmin", path, dirs_exist_ok=True)
    return SERVE | {"setup": "cp config.inc.php /etc/phpmyadmin/ && php seed.php"}


def laravel(path):
    shutil.copytree(HERE / "laravel", path, dirs_exist_ok=True)
    (path / "bootstrap/cache").mkdir()
    (path / "app").mkdir()
    extract("/usr/share/php", path / "vendor/debian")
    # The one change that this release of Carbon needs from PHP 8.2 on.
    creator = path / "vendor/debian/Carbon/Traits/Creator.php"
    creator.write_text(creator.read_text().replace("setLastErrors(array ", "setLastErrors("))
