import re
import signal
import subprocess

import pytest
import requests

from tests.driver import BIN, wait_for_line
from tests.origin import har


class Proxy:
    def __init__(self, folder, words):
        self.ca = folder / "ca" / "ca.pem"
        command = [BIN / "hopgate", "proxy", "--port", "0", "--ca-dir", self.ca.parent, *words]
        self.process = subprocess.Popen(command, cwd=folder, stderr=subprocess.PIPE, text=True)
        self.url = re.search(r"http://[\d.:]*\d", wait_for_line(self.process, "Listening"))[0]
        self.port = int(self.url.rpartition(":")[2])

    def ask(self, url, method="GET", **options):
        with requests.Session() as session:
            session.trust_env = False
            proxies = {"http": self.url, "https": self.url}
            return session.request(
                method, url, proxies=proxies, verify=self.ca, allow_redirects=False, **options
            )

    def stop(self):
        self.process.send_signal(signal.SIGINT)
        said = self.process.communicate(timeout=20)[1]
        assert "Traceback" not in said, said
        return said


@pytest.fixture
def proxy(tmp_path):
    """Starts the real command on these entries."""
    started = []

    def start(*entries, words=()):
        (tmp_path / "r.har").write_text(har(*entries))
        started.append(Proxy(tmp_path, [*(["--har", "r.har"] if entries else []), *words]))
        return started[-1]

    yield start
    for each in started:
        if each.process.poll() is None:
            each.stop()
