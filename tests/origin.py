"""A real server on loopback that stands for the outside world, and HARs of our own making."""

import json
import ssl
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class _Handler(BaseHTTPRequestHandler):
    def _answer(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.server.seen.append((self.command, self.path, self.headers, body))
        status, headers, content = self.server.reply
        self.send_response(status)
        for pair in [*headers, ("Content-Length", len(content))]:
            self.send_header(*pair)
        self.end_headers()
        self.wfile.write(content)

    do_GET = do_POST = _answer

    def log_message(self, *_):
        pass


class _Server(ThreadingHTTPServer):
    connections = 0

    def get_request(self):
        self.connections += 1
        return super().get_request()


@contextmanager
def origin(context: ssl.SSLContext | None = None):
    with _Server(("127.0.0.1", 0), _Handler) as server:
        server.seen, server.reply = [], (200, [("Content-Type", "text/plain")], b"from the origin")
        server.port = server.server_address[1]
        server.url = f"http{'s' if context else ''}://127.0.0.1:{server.port}"
        if context:
            server.socket = context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()


def entry(url, text="ok", method="GET", status=200, headers=(), content=None, post=None, **more):
    request = {"method": method, "url": url, "headers": []} | ({"postData": post} if post else {})
    response = {
        "status": status,
        "headers": [{"name": name, "value": value} for name, value in headers],
        "content": {"mimeType": "text/plain", "text": text} if content is None else content,
    }
    return {
        "startedDateTime": "2024-01-01T00:00:00Z",
        "request": request,
        "response": response,
    } | more


def har(*entries):
    return json.dumps({"log": {"version": "1.2", "entries": entries}})
