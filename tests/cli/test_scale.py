"""Many requests, many kills and large files, on the optimised build."""

import contextlib
import hashlib
import itertools
import json
import os
import random
import re
import sqlite3
import threading
import time
from collections import Counter, defaultdict

from driver import tiling
from loopback import reply

GIB = 1 << 30


def test_connections_are_kept_at_a_high_concurrency(outbox, server):
    wave = threading.Barrier(64, timeout=60)

    def answer_together(seen):
        wave.wait()
        reply()(seen)

    server.default = answer_together
    outbox.add(*({"url": server.url(), "data": n} for n in range(10 * 64)))
    outbox.drain("--concurrency", "64")
    assert len(server.seen) == 640
    assert len({seen.port for seen in server.seen}) <= 70


def test_3000_requests_give_3000_results_through_20_kills(optimised, server):
    ids = optimised.add(*({"id": str(n), "url": server.url(f"/{n}"), "data": {"n": n}} for n in range(3000)))
    worker_is_due = threading.Event()
    kill_at = sorted(random.Random(1).sample(range(20, 2900, 20), 20))
    workers = []

    def answer(seen):
        # The server kills, so each kill falls amid transfers however fast the machine is.
        if kill_at and len(server.seen) >= kill_at[0] and not worker_is_due.is_set():
            workers[-1].kill()
            worker_is_due.set()
        reply()(seen)

    server.default = answer
    repeats = [0]
    for _ in range(20):
        workers.append(optimised.worker())
        worker_is_due.clear()
        assert workers[-1].wait() == -9
        kill_at.pop(0)
        repeats.append(len(server.seen) - len(set(server.paths())))
    optimised.drain()
    repeats.append(len(server.seen) - len(set(server.paths())))

    results = optimised.results("--ack")
    assert Counter((result["id"], result["kind"]) for result in results) == Counter((id, "completed") for id in ids)
    assert (optimised.results(), optimised.rows()) == ([], {})
    assert repeats[-1] >= 20
    assert max(later - earlier for earlier, later in itertools.pairwise(repeats)) <= 8
    keys = defaultdict(set)
    for seen in server.seen:
        keys[seen.path].add(seen.headers["idempotency-key"])
    assert {len(of_one) for of_one in keys.values()} == {1}
    assert len(set.union(*keys.values())) == 3000


def test_never_more_than_the_concurrency_is_open_also_across_a_kill(optimised, server):
    optimised.add(*({"url": server.url()} for _ in range(2000)))
    lock, open_now, most = threading.Lock(), Counter(), Counter()

    def counting(run):
        def answer(seen):
            with lock:
                open_now[run] += 1
                most[run] = max(most[run], open_now[run])
            if len(server.seen) % 100 < 5:
                time.sleep(0.02)  # A slow spell, in which a fourth request would show.
            with lock:
                open_now[run] -= 1
            reply()(seen)

        return answer

    server.default = counting("first")
    worker = optimised.worker("--concurrency", 3)
    server.wait_for(1000)
    worker.kill()
    worker.wait()
    server.default = counting("second")
    optimised.drain("--concurrency", 3)
    assert (max(most.values()), len(optimised.results())) == (3, 2000)


def test_one_gib_arrives_whole_and_in_parts_within_32_mib(optimised, server, tmp_path):
    part_size = 64 << 20
    whole, parts = hashlib.sha256(), []
    block = os.urandom(part_size)
    with (tmp_path / "big").open("wb") as file:
        for n in range(GIB // part_size):
            piece = block[n:] + block[:n]
            file.write(piece)
            whole.update(piece)
            parts.append(hashlib.sha256(piece).digest())
    requests = [
        {"url": server.url("/whole"), "file": "big"},
        {"file": "big", "fileMode": "move", "parts": tiling(server.url("/p"), GIB, part_size)},
    ]
    for request in requests:
        (tmp_path / "request").write_text(json.dumps(request))
        assert optimised.peak_memory("add", "request") <= 32 << 20
    assert optimised.peak_memory("run", "--until-idle") <= 32 << 20
    assert [result["kind"] for result in optimised.results("--ack")] == ["completed"] * 2
    assert [seen.hash.digest() for seen in server.on("/whole")] == [whole.digest()]
    assert [seen.hash.digest() for n in range(len(parts)) for seen in server.on(f"/p/{n}")] == parts


def test_lengths_and_progress_are_right_past_4_gib(optimised, server, tmp_path):
    with (tmp_path / "sparse").open("wb") as file:
        file.seek(5 * GIB - 3)
        file.write(b"end")
    endings = []

    def skim(seen):
        buffer = memoryview(bytearray(1 << 20))
        for _ in range(seen.length // len(buffer)):
            assert seen.handler.rfile.readinto(buffer) == len(buffer)
        endings.append((seen.length, bytes(buffer[-3:])))
        optimised.wait_for("a", bytesSent=5 * GIB)
        seen.answer()

    optimised.add({"id": "a", "url": server.script("/a", skim), "file": "sparse", "fileMode": "reference"})
    assert optimised.peak_memory("run", "--until-idle") <= 32 << 20
    assert endings == [(5 * GIB, b"end")]
    assert optimised.row("a")["totalBytes"] == 5 * GIB


def test_no_header_of_a_removed_request_stays_among_thousands_that_remain(optimised, server):
    shuffled = random.Random(1)
    requests = [
        {"id": str(n), "url": server.url(), "headers": {"A": f"TOKEN-{n}-"}, "data": "x" * shuffled.randrange(900)}
        for n in range(4000)
    ]
    optimised.add(*requests)
    gone = shuffled.sample(range(4000), 3000)
    for start in range(0, 3000, 500):
        for _ in ("cancels", "removes"):
            optimised("cancel", *gone[start : start + 500])
    left = {int(n) for path in optimised.files() for n in re.findall(rb"TOKEN-(\d+)-", path.read_bytes())}
    assert left == set(range(4000)) - set(gone)
    with contextlib.closing(sqlite3.connect(optimised.dir / "outbox.db")) as database:
        assert database.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
