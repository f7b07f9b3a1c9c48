"""hopgate as users get it, and as an ordinary user."""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from tests.driver import BIN, ON_OLD, ROOT, App


def copy_of_the_checkout(target):
    listed = subprocess.check_output(
        ["git", "ls-files", "-co", "--exclude-standard"], cwd=ROOT, text=True
    )
    for name in (name for name in listed.splitlines() if (ROOT / name).exists()):
        (target / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(ROOT / name, target / name)
    return target


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_installed_copy_runs_the_gate_outside_the_checkout(app, tmp_path, source):
    checkout = App(tmp_path, "checkout")
    copy_of_the_checkout(checkout.path)
    checkout.commit()
    wanted = f"git+file://{checkout.path}"
    if source == "wheel":
        subprocess.run(
            [sys.executable, "-m", "build", "-o", tmp_path / "dist", checkout.path],
            check=True,
            capture_output=True,
        )
        (wanted,) = (tmp_path / "dist").glob("*.whl")
    subprocess.run([sys.executable, "-m", "venv", tmp_path / "env"], check=True)
    subprocess.run([tmp_path / "env/bin/pip", "install", "-q", wanted], check=True)
    shutil.rmtree(checkout.path)
    app.php("index.php", f"var_dump({ON_OLD});")
    app.write(
        "replay.jsonnet",
        "{ requests: [(import 'replay.libsonnet').get('/')], normalize: ['csrf'] }",
    )
    assert "Replay failed" in app.run("hop:8.0", command=[tmp_path / "env/bin/hopgate"], code=1).out


def test_a_users_own_dodo_needs_one_import(app):
    app.page("echo 1;")
    app.write(
        "dodo.py",
        "from pipeline.dodo import *\n\ndef task_mine():\n    return {'actions': "
        "['echo mine'], 'verbosity': 2}\n",
    )
    assert "Replay passed" in app.run("hop:8.0", command=[BIN / "doit"]).out
    assert app.run("mine", command=[BIN / "doit"]).out == ".  mine\nmine\n"
    assert not list(app.path.glob(".doit*"))


def without_namespaces(*command):
    """Runs it where no further user namespace can be made."""
    return [
        "unshare",
        "-Ur",
        "sh",
        "-c",
        'echo 0 >/proc/sys/user/max_user_namespaces; exec "$@"',
        "sh",
        *command,
    ]


def test_with_no_sandbox_it_refuses_and_names_the_setting(app):
    app.page("echo 1;")
    assert (
        'sandbox = "off"'
        in app.run("hop:8.0", command=without_namespaces(BIN / "hopgate"), code=2).err
    )


@pytest.mark.parametrize(
    "wrap", [lambda *command: command, without_namespaces], ids=["sandbox", "none"]
)
def test_the_demo_goes_red_then_green(app, wrap):
    env = app.env | {"PATH": f"{BIN}:{os.environ['PATH']}"}
    done = subprocess.run(
        wrap("sh", ROOT / "examples/demo.sh"), cwd=app.path, env=env, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    assert done.stdout.index("Replay failed on PHP 8.0") < done.stdout.index("Replay passed")
    assert ("No sandbox" in done.stderr) == (wrap is without_namespaces)


def as_nobody(folder):
    """Root's Python and checkout may be closed to others, so `nobody` gets its own view of them."""
    script = []
    for number, path in enumerate([Path(sys.base_prefix), ROOT]):
        script.insert(0, f"mkdir -p {folder}/{number}; mount --bind {path} {folder}/{number}")
        closed = (up for up in reversed(path.parents) if not up.stat().st_mode & 1)
        for up in closed:
            script.append(f"test -k {up} || mount -t tmpfs none {up}")
            break
        script.append(f"mkdir -p {path}; mount --bind {folder}/{number} {path}")
    script.append('exec setpriv --reuid 65534 --regid 65534 --clear-groups "$@"')
    subprocess.run(["chown", "-R", "65534:65534", folder], check=True)
    return ["unshare", "-m", "sh", "-c", "\n".join(script), "sh"]


def test_an_ordinary_user_with_an_empty_cache_gets_the_same_sandbox():
    with tempfile.TemporaryDirectory(dir="/var/tmp") as folder:
        app = App(Path(folder))
        app.page(f"@readfile('https://none.test/'); mkdir('d'); chmod('d', 0); var_dump({ON_OLD});")
        app.env |= {"HOME": folder, "XDG_CACHE_HOME": f"{folder}/cache"}
        command = [*(as_nobody(folder) if os.getuid() == 0 else []), BIN / "hopgate"]
        said = app.run("hop:8.0", command=command, code=1)
        assert "Fetching PHP 8.0" in said.err
        assert "GET https://none.test/" in said.out
        app.write("secret", "").chmod(0)
        assert "secret cannot be read" in app.run("hop:8.0", command=command, code=2).err
