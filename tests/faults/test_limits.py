"""Each limit, hostile servers and other users, on the optimised build under a cap on memory and CPU time."""

import itertools
import json
import os
import pwd
import resource
import shutil
import socket
import subprocess
import tempfile
import zlib
from pathlib import Path

import pytest
from driver import NEVER, tiling, until

URL = "http://127.0.0.1:9/"
KIB, MIB = 1 << 10, 1 << 20


def capped(mebibytes):
    """The cap counts each thread's stack and each buffer's unused room, so it is well above what is in use."""

    def cap():
        resource.setrlimit(resource.RLIMIT_DATA, (mebibytes * MIB,) * 2)
        resource.setrlimit(resource.RLIMIT_CPU, (10, 10))

    return {"preexec_fn": cap}


def nested(depth):
    return json.loads("[" * depth + "]" * depth)


# Each makes a request of that size in the limit's own unit.
LIMITS = {
    "id": (KIB, lambda n: {"id": "x" * n}),
    "key": (KIB, lambda n: {"key": "x" * n}),
    "lane": (KIB, lambda n: {"lane": "x" * n}),
    "url": (64 * KIB, lambda n: {"url": URL.ljust(n, "x")}),
    "headers": (64 * KIB, lambda n: {"headers": {"A": "x" * (n - len("A"))}}),
    "vars": (MIB, lambda n: {"vars": "x" * (n - 2)}),
    "data": (32 * MIB, lambda n: {"data": "x" * (n - 2)}),
    "strings": (32 * MIB, lambda n: {"form": [{"name": "a", "string": "x" * n}]}),
    "nested": (256, lambda n: {"data": nested(n)}),
    "parts": (10_000, lambda n: {"file": f"{n}-bytes", "parts": tiling(URL, n, 1)}),
    "form": (10_000, lambda n: {"form": [{"name": "a", "string": ""}] * n}),
}


@pytest.mark.parametrize("name", LIMITS)
def test_a_limit_can_be_reached_but_not_passed(optimised, name):
    most, make = LIMITS[name]
    for size in (10_000, 10_001):
        (optimised.folder / f"{size}-bytes").write_bytes(bytes(size))
    optimised("add", input=json.dumps({"url": URL} | make(most)), **capped(512))
    refusal = optimised("add", input=json.dumps({"url": URL} | make(most + 1)), code=1, **capped(512)).stderr
    assert name in refusal
    assert "limit" in refusal
    assert len(optimised.rows()) == 1


@pytest.mark.parametrize(
    ("head", "repeated", "mebibytes"),
    [(b'{"data":"', b"x", 1024), (b'{"data":', b"[", 60), (b'{"form":[', b"0,", 60), (b'{"headers":{', b'"a":"",', 60)],
)
def test_a_line_far_past_a_limit_is_refused_in_bounded_memory(optimised, head, repeated, mebibytes):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    adder = optimised.start("add", **pipes, **capped(768))
    adder.stdin.write(head)
    adder.stdin.writelines(itertools.repeat(repeated * (MIB // len(repeated)), mebibytes))
    stored, refusal = adder.communicate(b"\n" + json.dumps({"id": "next", "url": URL}).encode())
    assert (adder.returncode, stored) == (1, b"next\n")
    assert b"limit" in refusal


def endless(head, piece):
    def act(seen):
        seen.read()
        seen.handler.wfile.write(head)
        while True:
            seen.handler.wfile.write(piece)

    return act


def bomb():
    packer = zlib.compressobj(9, wbits=31)
    first, again = (packer.compress(bytes(16 * MIB)) + packer.flush(zlib.Z_FULL_FLUSH) for _ in range(2))
    return endless(b"HTTP/1.1 200 OK\r\nContent-Encoding: gzip\r\n\r\n" + first, again)


@pytest.mark.parametrize(
    "answer", [lambda: endless(b"HTTP/1.1 200 OK\r\n\r\n", bytes(MIB)), bomb], ids=["body", "bomb"]
)
def test_an_endless_body_and_a_compression_bomb_are_cut(optimised, server, answer):
    optimised.add({"url": server.script("/", answer())})
    optimised("run", "--until-idle", **capped(96))
    response = optimised.result()["response"]
    assert (len(response["body"]), response["bodyTruncated"]) == (MIB, True)


@pytest.mark.parametrize(
    ("head", "piece"),
    [(b"HTTP/1.1 200 OK\r\n", b"A: b\r\n"), (b"HTTP/1.1 200 OK\r\nA: ", b"b"), (b"", b"HTTP/1.1 103 Early\r\n\r\n")],
)
def test_endless_headers_are_a_failed_attempt(optimised, server, head, piece):
    optimised.add({"id": "a", "url": server.script("/", endless(head, piece * 1000)), "retry": NEVER})
    worker = optimised.start("run", **capped(96))
    assert optimised.wait_for("a", waitingFor="backoff")["lastError"]["errorKind"] == "network"
    assert worker.poll() is None


@pytest.mark.skipif(os.geteuid() != 0, reason="acting as another user needs root")
def test_another_user_can_neither_read_nor_drive_the_queue(optimised):
    nobody = pwd.getpwnam("nobody")
    as_other = {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": [], "cwd": "/"}
    with tempfile.TemporaryDirectory() as name:
        # A folder with other things in it keeps its permissions, so each file must protect itself.
        folder = Path(name)
        folder.chmod(0o755)
        optimised.binary = shutil.copy(optimised.binary, folder / "command")
        optimised.dir = folder
        optimised.env["OUTBOX_DIR"] = name
        (optimised.folder / "file").write_text("SECRET")
        optimised("pause")
        optimised.add({"id": "a", "url": URL, "headers": {"A": "SECRET"}, "file": "file"})
        (folder / "outbox.db").chmod(0o644)  # As a restored backup may be.
        worker = optimised.start("run", umask=0)
        until((folder / "outbox.sock").exists)

        assert optimised.holds("SECRET")
        assert (
            subprocess.run(["grep", "-rls", "SECRET", folder], capture_output=True, check=False, **as_other).stdout
            == b""
        )
        assert "Permission denied" in optimised("clear", code=1, **as_other).stderr

        # Even where the socket's own permissions are gone, the owner hears nobody else.
        (folder / "outbox.sock").chmod(0o777)
        os.seteuid(nobody.pw_uid)
        try:
            intruder = socket.socket(socket.AF_UNIX)
            intruder.connect(f"{name}/outbox.sock")
        finally:
            os.seteuid(0)
        with intruder:
            assert intruder.recv(1) == b""
        assert list(optimised.rows()) == ["a"]
        worker.terminate()
        worker.wait()


@pytest.mark.skipif(os.geteuid() != 0, reason="acting as another user needs root")
def test_files_that_their_owner_has_shared_open_for_another_user(optimised):
    nobody = pwd.getpwnam("nobody")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        optimised.binary = shutil.copy(optimised.binary, folder / "command")
        optimised.dir = folder
        optimised.env["OUTBOX_DIR"] = name
        optimised("pause")
        for path in (folder, *folder.iterdir()):
            path.chmod(0o777)
        optimised("resume", user=nobody.pw_uid, group=nobody.pw_gid, extra_groups=[], cwd="/")
