"""Interruptions, kills, damage and a full disk: a clear message or a right recovery, every time."""

import os
import random
import shutil
import signal
import subprocess
import time
from pathlib import Path

import pytest

from tests.driver import BIN, ON_OLD, wait_for_line

KILLS = int(os.environ.get("HOPGATE_TESTS_KILLS", 100))


@pytest.fixture
def red(app):
    app.php("seed.php", "file_put_contents('/tmp/seed', 'seeded');")
    app.page(f"readfile('/tmp/seed'); var_dump({ON_OLD});", serve={"setup": "php seed.php"})
    return app


def assert_recovers(app):
    app.assert_nothing_runs()
    app.hop(code=1)
    assert app.bodies() == ["seededbool(true)"]
    assert "+ seededbool(false)" in app.report()["differences"][0]["diff"]


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
@pytest.mark.parametrize(
    "step", ["Upgrading", "the test command", "setup on PHP 8", "request on PHP 8"]
)
def test_a_signal_at_each_step(red, tmp_path, number, step):
    hold = "php -r 'PHP_MAJOR_VERSION > 7 && is_file(\"hold-%s\") && sleep(99);'"
    red.php(
        "index.php",
        f"is_file('hold-request') && sleep(99); readfile('/tmp/seed'); var_dump({ON_OLD});",
    )
    red.requests("/", serve={"setup": f"php seed.php; {hold % 'setup'}"})
    red.settings |= {
        "hops": ["8.0"],
        "test": hold % "the",
        "upgrade": "test ! -e hold-Upgrading || sleep 99",
    }
    red.baseline()
    held = red.write(f"hold-{step.split()[0]}", "")
    red.commit()
    process = red.start("-n", "2", "hop:8.0")
    wait_for_line(process, step)
    time.sleep(0.15)
    process.send_signal(number)
    process.send_signal(number)
    assert "Traceback" not in process.communicate()[1]
    assert process.returncode == (-9 if number == signal.SIGKILL else 130)
    held.unlink()
    red.commit()
    assert_recovers(red)


def test_kills_at_seeded_moments(red):
    chance = random.Random(7)
    began = time.monotonic()
    red.hop(code=1)
    whole, before = time.monotonic() - began, red.snapshot()
    for round_ in range(KILLS):
        if round_ % 2:
            red.run("forget")
        else:
            shutil.rmtree(red.state)
        process = red.start("hop:8.0")
        time.sleep(chance.uniform(0.1, 1) * whole)
        process.kill()
        process.communicate()
        assert process.returncode != 0
        assert_recovers(red)
    assert red.snapshot() == before


def test_process_workers_do_not_outlive_a_killed_parent(red):
    red.page(f"{ON_OLD} || sleep(99);")
    process = red.start("-n", "2", "-P", "process", "hop:8.0")
    wait_for_line(process, "on PHP 8.0")
    process.kill()
    red.assert_nothing_runs()
    process.communicate()


def test_a_killed_relay_is_reported_and_nothing_of_it_is_kept(red):
    red.page(
        f"usleep(900000); readfile('/tmp/seed'); var_dump({ON_OLD});",
        serve={"setup": "php seed.php"},
    )
    red.baseline()
    process = red.start("hop:8.0")
    wait_for_line(process, "Replaying")
    for folder in Path("/proc").glob("[0-9]*"):
        if (
            os.path.exists(folder / "exe")
            and (folder / "cmdline").read_bytes().startswith(b"/opt/php/bin/php\0-n")
            and str(red.state) in (folder / "mountinfo").read_text()
        ):
            os.kill(int(folder.name), signal.SIGKILL)
    assert "The sandbox stopped" in process.communicate()[1]
    assert process.returncode == 2
    assert_recovers(red)


def damaged(path, damage):
    data = path.read_bytes()
    at = min(20, len(data) - 1)
    flipped = data[:at] + bytes([data[at] ^ 1]) + data[at + 1 :]
    path.write_bytes(data[: len(data) // 2] if damage == "truncate" else flipped)
    return path.read_bytes()


@pytest.mark.parametrize("damage", ["truncate", "flip"])
def test_each_stored_file_damaged_in_turn(red, damage):
    """Only the normalizers change, so the stored recordings are fresh, and are read."""
    red.hop(code=1)
    files = [path for path in red.state.rglob("*") if path.is_file() and path.stat().st_size]
    noticed = set()
    for round_, path in enumerate(files):
        inside = path.relative_to(red.state).parts
        if not path.exists() or "hopgate" in inside[2:3]:
            continue
        # hopgate's own files are stored anew for each sandbox.
        if inside[0] == "files" and b"seeded" not in path.read_bytes():
            continue
        left = damaged(path, damage)
        red.requests("/", serve={"setup": "php seed.php"}, normalize=[{"pattern": f"x{round_}"}])
        if inside[0] in ("files", "stages") or inside[-1].startswith("setup"):
            red.run("forget", "answers:8.0")
        for _ in range(6):  # earlier damage may have lain unread
            if (result := red.hop(code=None)).code != 2:
                break
            assert "damaged" in result.err, path
            assert inside[0] == "steps" or path.read_bytes() == left
            noticed.add(path.name.partition(".")[0])
        assert result.code == 1, (path, result.text)
        assert red.bodies() == ["seededbool(true)"], path
        assert "+ seededbool(false)" in red.report()["differences"][0]["diff"], path
    assert damage == "truncate" or {"baseline", "answers-8"} <= noticed


def test_a_lost_pin_is_never_replaced_by_the_edited_app(red):
    red.baseline()
    red.php("index.php", "echo 'edited';")
    for path in (red.state / "files").iterdir():
        path.write_bytes(b"")
    red.requests("/", "/?more")
    assert "pinned copy of index.php is damaged" in red.hop(code=2).err
    for path in red.state.glob("pin*"):
        path.write_bytes(b"")
    assert "replay:repin" in red.hop(code=2).err


def test_a_cut_saved_recording_is_refused(red):
    red.run("replay:record")
    path = red.path / "hopgate.recording.json"
    path.write_bytes(path.read_bytes()[:-9])
    assert "not a whole hopgate recording" in red.run("replay:check", "--php", "8.0", code=2).err


def test_a_full_disk(red):
    """The state folder is a small tmpfs, in a mount namespace of the test's own."""
    red.hop(code=1)
    script = f"""
        mount -t tmpfs -o size=8m none {red.home}/state
        {BIN}/hopgate replay:baseline
        for room in 0 8 32 64 128 256 512; do
            head -c 9m /dev/zero >{red.home}/state/filler 2>/dev/null
            truncate -s -${{room}}k {red.home}/state/filler
            {BIN}/hopgate hop:8.0; echo "code $?"
            rm {red.home}/state/filler
        done
        {BIN}/hopgate hop:8.0; echo "code $?"
    """
    done = subprocess.run(
        ["unshare", "-Urm", "sh", "-c", script],
        cwd=red.path,
        env=red.env,
        capture_output=True,
        text=True,
    )
    codes = [line for line in done.stdout.splitlines() if line.startswith("code")]
    assert (codes[0], codes[-1], "code 0" in codes) == ("code 2", "code 1", False), done.stderr
    assert "No space left on device" in done.stderr
    assert "Traceback" not in done.stderr
    assert done.stdout.count("recorded") == 1


@pytest.mark.parametrize(
    ("mount", "words", "said"),
    [
        ("mount -t tmpfs -o size=16k none STATE", "hop:8.0", "No space left on device"),
        ("mount --bind -o ro STATE STATE", "hop:8.0", "Read-only file system"),
        ("mount --bind -o ro STATE STATE", "hop:8.0 dry-run=yes", "Dry run"),
    ],
)
def test_a_state_folder_that_cannot_be_written_gets_one_plain_line(red, mount, words, said):
    red.run("replay:requests")
    script = f'{mount.replace("STATE", str(red.home / "state"))} && exec "$@"'
    command = ["unshare", "-Urm", "sh", "-c", script, "sh", BIN / "hopgate"]
    result = red.run(*words.split(), command=command, code=0 if "dry" in words else 2)
    assert result.text.count(said) == 1


def test_the_state_folder_does_not_grow_and_clean_leaves_the_evidence(red):
    def size():
        return sum(path.stat().st_size for path in red.state.rglob("*") if path.is_file())

    sizes = []
    for round_ in range(50):
        red.write("blob", random.Random(round_).randbytes(200_000))
        red.run("answers:8.0")
        sizes.append(size())
    assert max(sizes[25:]) < max(sizes[:5]) * 1.05
    red.run("clean")
    assert 200_000 < size() < 300_000
    assert red.state.stat().st_mode & 0o077 == 0
    assert "recorded" not in red.hop(code=1).out
