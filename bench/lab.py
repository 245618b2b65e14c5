"""What the measurements share: nginx on loopback, scratch folders, and ways to time and trace a command."""

import contextlib
import json
import re
import shutil
import socket
import sqlite3
import statistics
import subprocess
import tarfile
import tempfile
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
ROUNDS = 5
KIBIBYTE = "x" * 1022  # As a JSON string.
NGINX = """
daemon off; master_process off; pid pid; error_log errors;
events {{}}
http {{
  access_log off; keepalive_requests 1000000; client_max_body_size 0;
  client_body_temp_path .; proxy_temp_path .; fastcgi_temp_path .; uwsgi_temp_path .; scgi_temp_path .;
  server {{
    listen 127.0.0.1:{port};
    location / {{ return 200 ok; }}
    location /created {{ return 201 '{{"id": 7}}'; }}
    location /busy {{ return 503; }}
    location /files/ {{ root .; dav_methods PUT; create_full_put_path on; client_body_buffer_size 1m; }}
  }}
}}
"""

Command = Sequence[str | Path]


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return int(probe.getsockname()[1])


@contextlib.contextmanager
def nginx() -> Iterator[str]:
    """Gives its origin. It keeps uploads in memory, so that only the client uses the disk."""
    port = free_port()
    with tempfile.TemporaryDirectory(dir="/dev/shm") as home:
        Path(home, "nginx.conf").write_text(NGINX.format(port=port))
        program = shutil.which("nginx") or "/usr/sbin/nginx"
        with subprocess.Popen([program, "-p", home, "-c", "nginx.conf", "-e", "errors"]) as server:
            try:
                while not Path(home, "pid").exists() and server.poll() is None:
                    time.sleep(0.01)
                yield f"http://127.0.0.1:{port}"
            finally:
                server.terminate()


class Discarding(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"  # So that it answers curl's Expect header.

    def do_PUT(self) -> None:
        left, buffer = int(self.headers["Content-Length"]), memoryview(bytearray(1 << 20))
        while left and (count := self.rfile.readinto(buffer[:left])):
            left -= count
        self.send_response_only(400 if left else 204)
        self.end_headers()


@contextlib.contextmanager
def sink() -> Iterator[str]:
    """Gives the origin of a server that reads a PUT and keeps nothing. One that stores it is slower than the client."""
    with ThreadingHTTPServer(("127.0.0.1", 0), Discarding) as server:
        threading.Thread(target=server.serve_forever).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


@contextlib.contextmanager
def scratch() -> Iterator[Path]:
    """A folder on the project's disk, where a flush is real."""
    with tempfile.TemporaryDirectory(dir=ROOT / "build") as folder:
        subprocess.run(["sync", "--file-system", folder], check=True)
        yield Path(folder)


def outbox(folder: Path, *words: str | Path) -> Command:
    return [ROOT / "build/outbox", "--dir", folder / "queue", *words]


def adding(folder: Path, requests: Iterable[Mapping[str, object]]) -> Command:
    (folder / "requests").write_text("".join(json.dumps(request) + "\n" for request in requests))
    return outbox(folder, "add", folder / "requests")


def posts(url: str, count: int) -> list[dict[str, str]]:
    return [{"url": url, "data": KIBIBYTE}] * count


def output(command: Command) -> str:
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def seconds(command: Command) -> float:
    start = time.perf_counter()
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    return time.perf_counter() - start


@contextlib.contextmanager
def released_queue() -> Iterator[Path]:
    """A scratch folder whose queue is of format 1, and holds 100,000 requests."""
    archives = ROOT / "tests/fixtures/queues"
    with scratch() as folder, tarfile.open(archives / "format-1.tar.xz") as archive:
        archive.extractall(folder / "queue", filter="data")
        with contextlib.closing(sqlite3.connect(folder / "queue/outbox.db")) as database:
            database.executescript((archives / "grow-format-1.sql").read_text())
        yield folder


def probe(name: str, count: int) -> float:
    with scratch() as folder:
        return float(output([ROOT / "build/probe", name, folder, str(count)]))


def mebibytes(folder: Path, command: Command) -> float:
    """The peak of resident memory."""
    seconds(["/usr/bin/time", "-o", folder / "peak", "-f", "%M", *command])
    return int((folder / "peak").read_text()) / 1024


def cost_of(folder: Path, command: Command) -> tuple[float, float]:
    """Seconds, and the peak of resident memory in MiB."""
    start = time.perf_counter()
    peak = mebibytes(folder, command)
    return time.perf_counter() - start, peak


def calls(folder: Path, command: Command) -> Counter[str]:
    """How often it flushed, connected to a server and wrote to a file, and how many bytes."""
    seconds(["strace", "-f", "-s0", "-o", folder / "trace", "-e", "fsync,fdatasync,pwrite64,connect", *command])
    trace = (folder / "trace").read_text()
    sizes = [int(size) for size in re.findall(r'pwrite64\(\d+, ""\.*, (\d+)', trace)]
    return Counter(
        flushes=trace.count("sync("), connections=trace.count("AF_INET"), writes=len(sizes), bytes=sum(sizes)
    )


def medians(*measures: Callable[[], float], rounds: int = ROUNDS) -> list[float]:
    """They take turns, so that each meets the same machine."""
    taken = [[measure() for measure in measures] for _ in range(rounds)]
    return [statistics.median(figures) for figures in zip(*taken, strict=True)]
