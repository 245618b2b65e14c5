"""A queue that any release stored opens whole. Each format has an archive, which never changes once it is released.

To add the present format's: python tests/faults/test_released_queues.py (with tests/harness on PYTHONPATH).
"""

import contextlib
import json
import sqlite3
import tarfile
import tempfile
from pathlib import Path

import pytest
from driver import OPTIMISED, ROOT, Outbox, tiling, until
from loopback import Gate, Server, reply

ARCHIVES = ROOT / "tests/fixtures/queues"
# The stored URLs cannot know a test's port, so the test's server stands in as their proxy.
SITE = "http://stored.invalid"
STATES = {
    "completed": "completed",
    "error": "error",
    "cancelled": "cancelled",
    "parked": "awaiting-auth",
    "paused": "paused",
    "waiting": "queued",
    "behind": "queued",
    "parts": "queued",
    "tus": "queued",
    "running": "queued",
}


def store_every_state(outbox, server):
    def add(id, **fields):
        always = {"id": id, "url": f"{SITE}/{id}", "vars": {"of": id}, "headers": {"Authorization": "old"}}
        outbox.add(always | {"expiresAt": 200_000_000_000_000, "retry": {"backoff": {"baseMs": 3_600_000}}} | fields)

    (outbox.folder / "file").write_text("0123456789")
    server.script(f"{SITE}/completed", reply(201, "stored ü".encode(), {"X-Answer": "yes"}))
    for path, status in (("error", 422), ("parked", 401), ("waiting", 503), ("parts/1", 403)):
        server.script(f"{SITE}/{path}", status)
    server.script(f"{SITE}/parts/0", reply(200, headers={"ETag": '"first"'}))
    server.script(f"{SITE}/tus", reply(201, headers={"Location": "/upload"}))
    server.script(f"{SITE}/upload", reply(204, headers={"Upload-Offset": "4"}), Gate())
    server.script(f"{SITE}/running", Gate())

    outbox("pause", "--key", "held")
    add("completed")
    add("error", file="file")
    add("cancelled")
    outbox("cancel", "cancelled")
    add("parked", form=[{"name": "text", "string": "ü"}, {"name": "file", "path": "file"}])
    add("paused", key="held", data="x" * 70_000)
    add("waiting", lane="lane", data={"b": 18446744073709551615, "a": None})
    add("behind", lane="lane")
    add("parts", file="file", parts=tiling(f"{SITE}/parts", 10, 5), complete={"format": "s3", "url": f"{SITE}/done"})
    add("tus", file="file", tus={"chunkBytes": 4})
    add("running", idempotencyKey="stored-key")
    worker = outbox.worker()
    outbox.wait_for("parts", state="awaiting-auth", bytesSent=5)
    until(lambda: len(server.on(f"{SITE}/upload")) == 2 and server.on(f"{SITE}/running"))
    server.script(f"{SITE}/parts/1", Gate())
    outbox("retry", "parts")
    outbox.wait_for("parts", state="running")
    worker.kill()
    worker.wait()


def format_of(folder):
    return (
        sqlite3.connect(f"file:{folder}/outbox.db?immutable=1", uri=True).execute("PRAGMA user_version").fetchone()[0]
    )


def test_the_present_format_has_an_archive(outbox):
    outbox("list")
    assert (ARCHIVES / f"format-{format_of(outbox.dir)}.tar.xz").exists()


@pytest.mark.parametrize("archive", sorted(ARCHIVES.glob("*.tar.xz")), ids=lambda path: path.name)
def test_a_released_queue_opens_whole_and_finishes(outbox, server, archive):
    with tarfile.open(archive) as stored:
        stored.extractall(outbox.dir, filter="data")
    stored_bytes = b"".join(path.read_bytes() for path in outbox.files())
    outbox.env["http_proxy"] = server.url()
    rows = outbox.rows()
    assert {id: row["state"] for id, row in rows.items()} == STATES
    assert all(row["vars"] == {"of": id} for id, row in rows.items())
    results = {result["id"]: result for result in outbox.results("--ack")}
    assert results["completed"]["response"]["body"] == "stored ü"
    assert results["completed"]["response"]["headers"]["x-answer"] == "yes"
    assert (results["error"]["error"]["response"]["status"], results["cancelled"]["kind"]) == (422, "cancelled")

    server.default = reply(200, headers={"ETag": '"second"'})
    server.script(f"{SITE}/upload", *(reply(200, headers={"Upload-Offset": str(offset)}) for offset in (8, 10)))
    outbox("headers", "-H", "X-Added: new")
    outbox("resume", "--key", "held")
    outbox("retry", "--all")
    outbox.drain()
    assert [result["kind"] for result in outbox.results("--ack")] == ["completed"] * 8

    sent = {seen.path.removeprefix(SITE): seen for seen in server.seen}
    assert len(server.seen) == len(sent) + 1  # tus asks for its offset first.
    assert sorted(sent) == [
        "/behind",
        "/done",
        "/error",
        "/parked",
        "/parts/1",
        "/paused",
        "/running",
        "/upload",
        "/waiting",
    ]
    assert [sent[path].body for path in ("/error", "/parts/1", "/upload")] == [b"0123456789", b"56789", b"89"]
    assert b"0123456789" in sent["/parked"].body
    assert b'"first"' in sent["/done"].body
    assert json.loads(sent["/paused"].body) == "x" * 70_000
    assert sent["/waiting"].body == b'{"b":18446744073709551615,"a":null}'
    assert sent["/waiting"].time <= sent["/behind"].time
    assert sent["/running"].headers["idempotency-key"] == "stored-key"
    assert (sent["/waiting"].headers["authorization"], sent["/parked"].headers["x-added"]) == ("old", "new")
    assert sent["/waiting"].headers["idempotency-key"].strip('"').encode() in stored_bytes
    assert outbox.bodies() == []


def test_100000_requests_are_upgraded_within_32_mib(optimised):
    with tarfile.open(ARCHIVES / "format-1.tar.xz") as stored:
        stored.extractall(optimised.dir, filter="data")
    with contextlib.closing(sqlite3.connect(optimised.dir / "outbox.db")) as database:
        database.executescript((ARCHIVES / "grow-format-1.sql").read_text())
    assert optimised.peak_memory("diagnostics") <= 32 << 20
    with contextlib.closing(sqlite3.connect(optimised.dir / "outbox.db")) as database:
        assert database.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
    assert format_of(optimised.dir) > 1
    assert len(optimised.rows()) == 100_010
    assert len(optimised.results("--ack")) == 20_003
    assert len(optimised.rows()) == 80_008


if __name__ == "__main__":
    with tempfile.TemporaryDirectory(prefix="app", dir="/tmp") as work:
        driver, proxy = Outbox(Path(work), OPTIMISED), Server()
        driver.env["http_proxy"] = proxy.url()
        store_every_state(driver, proxy)
        with tarfile.open(ARCHIVES / f"format-{format_of(driver.dir)}.tar.xz", "x:xz") as new:
            for name in ("outbox.db", "outbox.db-wal", "outbox-bodies"):
                new.add(driver.dir / name, name)
