"""An HTTP proxy on loopback, in front of the S3 server, that denies requests as AWS policies do."""

import http.client
import threading
from contextlib import closing
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote

from harness.servers import HOST


class S3Proxy(ThreadingHTTPServer):
    """Works as an endpoint and as a forward proxy. It connects only to `target_port`."""

    def __init__(self, target_port):
        super().__init__((HOST, 0), _RequestHandler)
        self.target_port, self.address = target_port, f"{HOST}:{self.server_port}"
        self.allows_listing, self.denied_prefix = True, None
        self.requests = []
        """The target and the headers of each request."""
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class _RequestHandler(BaseHTTPRequestHandler):
    def forward_request(self):
        proxy = self.server
        target = self.path if self.path.startswith("/") else "/" + self.path.split("/", 3)[3]
        proxy.requests.append((target, self.headers))
        with closing(http.client.HTTPConnection(HOST, proxy.target_port)) as connection:
            connection.request(self.command, target, headers=dict(self.headers))
            response = connection.getresponse()
            status, headers, body = response.status, response.getheaders(), response.read()
        key = unquote(target.partition("?")[0]).removeprefix("/").partition("/")[2]
        is_denied = key and proxy.denied_prefix is not None and key.startswith(proxy.denied_prefix)
        if is_denied or (not proxy.allows_listing and (status == 404 or not key)):
            status, body = 403, b"<Error><Code>AccessDenied</Code></Error>"
            headers = [("Content-Length", len(body))]
        self.send_response_only(status)
        for name, value in [*headers, ("Connection", "close")]:
            self.send_header(name, value)
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(body)

    do_GET = do_HEAD = forward_request
