"""The demo's server: busy at first, then strict about tokens, then slow, then well. Prints its address."""

import hashlib
import itertools
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

arrivals = itertools.count(1)
stalled = threading.Event()


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_PUT(self) -> None:
        number = next(arrivals)
        length = int(self.headers["Content-Length"])
        authorised = self.headers["Authorization"] == "Bearer new"
        if authorised and not stalled.is_set():
            stalled.set()
            self.rfile.read(length // 2)
            self.tell(number, "stopped reading halfway")
            threading.Event().wait()
        digest = hashlib.sha256(self.rfile.read(length)).hexdigest()[:16]
        status = 503 if number == 1 else 201 if authorised else 401
        self.tell(number, f"{status}, stored {digest}" if status == 201 else str(status))
        self.send_response_only(status)
        self.send_header("Content-Length", "0")
        self.send_header("Retry-After", "2" if status == 503 else "0")
        self.end_headers()

    def tell(self, number: int, what: str) -> None:
        print(f"{number}. PUT {self.path} with {self.headers['Authorization']}: {what}", file=sys.stderr, flush=True)


if __name__ == "__main__":
    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    print(f"127.0.0.1:{server.server_port}", flush=True)
    server.serve_forever()
