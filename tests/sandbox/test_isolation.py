"""The app reaches nothing real, in both runtimes."""

import socket

from tests.origin import origin


def test_the_app_reaches_no_listener_socket_variable_or_file_of_the_host(either, tmp_path):
    (tmp_path / "private.txt").write_text("private")
    either.env["HOST_SECRET"] = "secret"
    with origin() as server, socket.socket(socket.AF_UNIX) as unix:
        unix.bind(path := str(tmp_path / "s"))
        unix.listen()
        unix.setblocking(False)
        code = f"""echo json_encode([@fsockopen('127.0.0.1', {server.port}), @fsockopen('unix://{path}'),
            getenv('HOST_SECRET'), file_exists('{tmp_path}/private.txt')]);"""
        either.php("reach.php", code)
        either.php("index.php", "readfile('/tmp/setup');")
        either.requests("/", "/reach.php", serve={"setup": "php reach.php >/tmp/setup"})
        either.hop()
        assert ["".join(body.partition("call:")[0].split()) for body in either.bodies()] == [
            "[false,false,false,false]"
        ] * 2
        assert server.connections == 0


def test_the_kernels_settings_are_read_only(either):
    either.page("echo implode(preg_grep('~ /proc/sys ~', file('/proc/mounts')));")
    either.baseline()
    assert either.bodies()[0].split()[3].startswith("ro,")
