"""Fifty commands at once while workers come and go, under ThreadSanitizer and at full speed."""

import contextlib
import os
import random
import signal
import subprocess

import pytest
from driver import OPTIMISED, ROOT, until


def fifty_commands(server, round):
    others = [["list"], ["results"], ["headers", "-H", "A: b"], ["run", "--until-idle"], ["retry", "--all"]]
    ids = [f"{round}-{n}" for n in range(25)]
    sends = [["send", server.url(f"/{id}"), "--id", id, "-X", "POST", "-T", "file"] for id in ids]
    return random.Random(round).sample(sends + others * 5, 50)


@pytest.fixture(params=[(ROOT / "build/threads/outbox", 1), (OPTIMISED, 4)], ids=["sanitizer", "optimised"])
def rounds(request, outbox):
    outbox.binary, count = request.param
    (outbox.folder / "file").write_text("bytes")
    return range(count)


def test_every_send_gets_a_worker_and_is_sent_once(outbox, server, rounds):
    for round in rounds:
        running = [outbox.start(*call, stdout=subprocess.DEVNULL) for call in fifty_commands(server, round)]
        assert [process.wait() for process in running] == [0] * 50
        server.wait_for(25 * (round + 1))
    until(lambda: not outbox.detached())
    assert len(outbox.results()) == len(set(server.paths())) == len(server.seen) == 25 * len(rounds)


def test_with_workers_killed_nothing_is_lost_or_doubled(outbox, server, rounds):
    answer = server.default
    workers, killed = [], set()

    def kill_workers_now_and_then(seen):
        if len(server.seen) % 6 == 0:
            for process in workers:
                if process.poll() is None:
                    killed.add(process.pid)
                    process.kill()
            for pid in outbox.detached():
                killed.add(pid)
                with contextlib.suppress(ProcessLookupError):
                    os.kill(pid, signal.SIGKILL)
        answer(seen)

    server.default = kill_workers_now_and_then
    for round in rounds:
        commands = []
        for call in fifty_commands(server, round):
            (workers if call[0] == "run" else commands).append(outbox.start(*call, stdout=subprocess.DEVNULL))
        assert [process.wait() for process in commands] == [0] * 45
    server.default = answer
    until(lambda: outbox.start("run", "--until-idle").wait() == 0)

    results = sorted((result["id"], result["kind"]) for result in outbox.results())
    assert results == sorted((f"{r}-{n}", "completed") for r in rounds for n in range(25))
    assert len(set(server.paths())) == len(results)
    assert len({(seen.path, seen.headers["idempotency-key"]) for seen in server.seen}) == len(results)
    assert killed
    assert len(server.seen) - len(results) <= 8 * len(killed)
