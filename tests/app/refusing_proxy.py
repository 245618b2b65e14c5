"""refusing_proxy.py LOG: an HTTP proxy on loopback that refuses every request and notes it. Prints its port."""

import socketserver
import sys
from pathlib import Path


class Refusal(socketserver.StreamRequestHandler):
    def handle(self) -> None:
        with Path(sys.argv[1]).open("ab") as log:
            log.write(self.rfile.readline())
        while self.rfile.readline().strip():
            pass
        self.wfile.write(b"HTTP/1.1 403 Forbidden\r\nContent-Length: 0\r\nConnection: close\r\n\r\n")


with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Refusal) as server:
    print(server.server_address[1], flush=True)
    server.serve_forever()
