"""A large app stays on the engine, and each sandbox still starts from the app's own files."""

from tests.containers.test_docker import docker

LISTING = "find . -mindepth 1 -printf '%p %y %m %U %T@ %n %l\\\\n'"
LISTING += " | grep -v '^./link' | sort; cat */*.txt"
HARM = (
    "echo X >a/one.txt; touch -r a/two.txt a/one.txt; mv b x; mv c b; mv x c; rm -r d; echo >d;"
    "mkdir -p new/deep; mkfifo new/deep/pipe; chown 5 a/two.txt; chmod 700 a; ln big big2;"
    "ln -sfn /etc link"
)


def kept(app):
    label = f"hopgate.copy.app=hopgate.owner={(app.state / 'owner').read_bytes().hex()}"
    return docker("volume", "ls", "-q", "--filter", f"label={label}").split()


def test_it_is_repaired_and_only_what_changed_is_copied(docker_app):
    app = docker_app
    app.write("big", bytes(5 << 20))
    app.write("untouched/file", "")
    for name, text in {"a/one": 1, "a/two": 2, "b/same": 3, "c/same": 4, "d/gone": 5}.items():
        app.write(f"{name}.txt", f"{text}\n")
    (app.path / "link").symlink_to("a")
    app.php("index.php", f'system("{LISTING}"); echo readlink("link");')
    app.php("harm.php", f'system("{HARM}");')
    app.requests("/", "/harm.php")
    try:
        app.hop("jobs=1")
        (volume,) = kept(app)

        def stamp():
            mount = [
                "run",
                "--rm",
                "--network=none",
                "-v",
                f"{volume}:/app",
                "hopgate-test-php:8.2",
            ]
            return docker(*mount, "stat", "-c", "%i %z", "/app/untouched/file")

        before = stamp()
        app.write("a/two.txt", "6\n")
        app.hop("jobs=1", code=1)
        assert app.differing() == [1]
        assert "6" in app.report()["differences"][0]["diff"]
        assert stamp() == before
    finally:
        app.run("clean")
    assert not kept(app)
