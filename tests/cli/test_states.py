"""Each row of the state table, and the same-id rules."""

import signal
import time

import pytest
from driver import NEVER, QUICK, tiling, until
from loopback import Gate, reply


def states(events, id):
    return [event["state"] for event in events() if event["event"] == "state" and event["id"] == id]


def test_one_event_for_each_transition_from_queued_to_completed(outbox, server):
    events = outbox.watch()
    outbox.add({"id": "a", "url": server.script("/a", 503, 401, 200), "retry": QUICK, "data": [1]})
    outbox.drain()
    outbox("headers", "-H", "Authorization: new")
    outbox.drain()
    expected = ["queued", "running", "queued", "running", "awaiting-auth", "queued", "running", "completed"]
    until(lambda: "completed" in states(events, "a"))
    assert states(events, "a") == expected
    attempts = [event for event in events() if event["event"] == "attempt"]
    assert [(a["attempt"], a["httpCode"], a["outcome"]) for a in attempts] == [
        (1, 503, "error"),
        (2, 401, "error"),
        (3, 200, "completed"),
    ]
    assert [a["requestId"] for a in attempts] == [seen.headers["x-request-id"] for seen in server.seen]
    assert [e for e in events() if e["event"] == "progress"][-1] == {
        "event": "progress",
        "id": "a",
        "bytesSent": 3,
        "totalBytes": 3,
    }
    result = outbox.result()
    assert (result["kind"], result["attempts"], result["requestId"]) == ("completed", 3, attempts[-1]["requestId"])


def test_the_queue_and_each_key_are_paused_apart_and_it_is_stored(outbox, server):
    outbox("pause", "--key", "video")
    outbox.add({"id": "v", "key": "video", "url": server.url("/v")}, {"id": "n", "url": server.url("/n")})
    assert [row["state"] for row in outbox.rows().values()] == ["paused", "queued"]
    outbox("pause")
    outbox.add({"id": "m", "url": server.url("/m")})
    outbox.drain()
    assert server.seen == []
    assert outbox("resume").stdout == "Paused: key video\n"
    outbox.drain()
    assert sorted(server.paths()) == ["/m", "/n"]
    outbox("resume", "--key", "video")
    outbox.drain()
    assert len(outbox.results()) == 3


@pytest.mark.parametrize("stop", [signal.SIGKILL, signal.SIGTERM, signal.SIGINT])
def test_a_stopped_worker_leaves_a_queued_request_and_no_result(outbox, server, stop):
    gate = Gate()
    outbox.add({"id": "a", "url": server.script("/a", gate)})
    worker = outbox.worker()
    gate.wait()
    outbox.wait_for("a", state="running")
    worker.send_signal(stop)
    assert worker.wait() == (-stop if stop == signal.SIGKILL else 0)
    assert outbox.row("a")["state"] == "queued"
    assert outbox.results() == []
    outbox.drain()
    assert outbox.result()["attempts"] == 2
    assert len({seen.headers["idempotency-key"] for seen in server.seen}) == 1


def test_pause_stops_a_transfer_with_no_result(outbox, server):
    closed = []
    outbox.add({"id": "a", "url": server.script("/a", lambda seen: closed.append(seen.handler.rfile.read(1)))})
    outbox.worker()
    server.wait_for(1)
    outbox("pause")
    assert until(lambda: closed) == [b""]
    assert outbox.row("a")["state"] == "paused"
    assert outbox.results() == []
    outbox("resume")
    outbox.wait_for("a", state="completed")


@pytest.mark.parametrize(("new_headers", "state"), [(False, "awaiting-auth"), (True, "queued")])
def test_a_parked_request_is_parked_again_after_a_pause_unless_headers_came(outbox, server, new_headers, state):
    outbox.add({"id": "a", "url": server.script("/a", 401)})
    outbox.drain()
    outbox("pause")
    if new_headers:
        outbox("headers", "-H", "Authorization: new")
    assert outbox.row("a")["state"] == "paused"
    outbox("resume")
    assert outbox.row("a")["state"] == state


def test_cancel_ends_every_live_state_with_one_result(outbox, server):
    gate = Gate()
    outbox("pause", "--key", "held")
    outbox.add(
        {"id": "running", "url": server.script("/r", gate)},
        {"id": "parked", "url": server.script("/p", 401)},
        {"id": "[wait,ing]", "url": server.script("/w", 500), "retry": NEVER},
        {"id": "-paused", "url": server.url(), "key": "held"},
    )
    outbox.worker()
    gate.wait()
    outbox.wait_for("parked", state="awaiting-auth")
    outbox.wait_for("[wait,ing]", waitingFor="backoff")
    outbox("cancel", "running", "parked", "[wait,ing]", "unknown", "running", "--", "-paused")
    gate.open()
    assert [row["state"] for row in outbox.rows().values()] == ["cancelled"] * 4
    assert [result["kind"] for result in outbox.results("--ack")] == ["cancelled"] * 4
    assert outbox.rows() == {}


def test_a_result_comes_until_it_is_acknowledged_and_never_after(outbox, server, tmp_path):
    (tmp_path / "f").write_text("bytes")
    first = outbox.deliver({"url": server.url(), "file": "f", "vars": {"n": None}})
    second = outbox.result()
    assert (first["deliveries"], first["vars"]) == (1, {"n": None})
    assert second == first | {"deliveries": 2}
    assert len(outbox.bodies()) == 1
    for _ in range(2):
        outbox("ack", first["eventId"])
    outbox.drain()
    assert (outbox.results(), outbox.rows(), outbox.bodies(), len(server.seen)) == ([], {}, [], 1)


def test_an_acknowledged_error_keeps_its_bytes_until_it_is_retried_or_cancelled(outbox, server, tmp_path):
    (tmp_path / "f").write_text("bytes")
    outbox.add(*({"id": id, "url": server.script(f"/{id}", 400), "file": "f"} for id in "abc"))
    (tmp_path / "f").unlink()
    outbox.drain()
    outbox("ack", *(result["eventId"] for result in outbox.results() if result["id"] != "c"))
    assert [row["state"] for row in outbox.rows().values()] == ["error"] * 3
    outbox("cancel", "c")
    assert (list(outbox.rows()), outbox.results(), len(outbox.bodies())) == (["a", "b"], [], 2)

    assert "nobody" in outbox("retry", "nobody", "a", code=1).stderr
    assert outbox("retry", "--all").stdout == "Retrying 1 request\n"
    outbox.drain()
    assert [(result["kind"], result["attempts"]) for result in outbox.results()] == [("completed", 1)] * 2
    first, second = server.on("/a")
    assert second.body == b"bytes"
    assert first.headers["idempotency-key"] != second.headers["idempotency-key"]


def test_a_paused_request_expires_when_it_is_resumed(outbox, server):
    outbox("pause")
    outbox.add({"id": "a", "url": server.url(), "expiresAt": int(time.time() * 1000) - 1})
    outbox.drain()
    assert outbox.results() == []
    outbox("resume")
    outbox.drain()
    assert outbox.result()["error"]["errorKind"] == "expired"
    assert server.seen == []


@pytest.mark.parametrize("status", [500, 401])
def test_same_id_and_body_brings_new_headers_and_ends_the_wait(outbox, server, status):
    request = {"id": "a", "url": server.script("/a", status), "data": {"n": 1}, "retry": NEVER}
    outbox.add(request)
    outbox.worker()
    until(lambda: "lastError" in outbox.row("a"))
    outbox.add(request | {"headers": {"X-New": "1"}, "vars": "new"})
    outbox.wait_for("a", state="completed", vars="new")
    first, second = server.seen
    assert (second.headers["x-new"], second.headers["idempotency-key"]) == ("1", first.headers["idempotency-key"])


def test_same_id_with_another_body_replaces_a_waiting_request(outbox, server):
    outbox.add(*({"id": "a", "url": server.url(), "data": n} for n in range(3)))
    outbox.drain()
    assert [seen.body for seen in server.seen] == [b"2"]
    assert outbox.result()["kind"] == "completed"


def test_same_id_while_running_sends_nothing_twice_and_refuses_another_body(outbox, server):
    gate = Gate(then=500)
    request = {"id": "a", "url": server.script("/a", gate), "data": 1, "retry": QUICK}
    outbox.add(request)
    outbox.worker()
    gate.wait()
    outbox.add(request | {"headers": {"X-New": "1"}})
    assert "E_RUNNING" in outbox.add(request | {"data": 2}, code=1)
    assert len(server.seen) == 1
    gate.open()
    outbox.wait_for("a", state="completed")
    assert [(seen.body, seen.headers["x-new"]) for seen in server.seen] == [(b"1", None), (b"1", "1")]


def test_same_id_after_completion_delivers_again_or_replaces(outbox, server):
    request = {"id": "a", "url": server.url(), "data": "x" * 100_000}
    first = outbox.deliver(request)
    assert outbox.deliver(request)["eventId"] == first["eventId"]
    assert len(server.seen) == 1

    outbox.add(request | {"data": "y" * 100_000})
    outbox("ack", first["eventId"])
    assert outbox.row("a")["state"] == "queued"
    outbox.drain()
    assert outbox.result()["eventId"] != first["eventId"]
    assert server.seen[1].body == b'"' + b"y" * 100_000 + b'"'
    assert len(outbox.bodies()) == 1


def test_same_id_after_an_error_keeps_accepted_parts_even_when_the_source_has_moved(outbox, server, tmp_path):
    (tmp_path / "f").write_bytes(b"aaabbb")
    request = {"id": "a", "file": "f", "fileMode": "move", "parts": tiling(server.url("/p"), 6, 3)}

    def refuse_once_the_first_is_in(seen):
        outbox.wait_for("a", bytesSent=6)
        reply(400)(seen)

    server.script("/p/1", refuse_once_the_first_is_in)
    assert outbox.deliver(request)["error"]["partIndex"] == 1
    assert not (tmp_path / "f").exists()
    outbox.add(request)
    outbox.drain()
    assert sorted(server.paths()) == ["/p/0", "/p/1", "/p/1"]
    assert [result["kind"] for result in outbox.results()] == ["error", "completed"]


def test_a_moved_file_can_be_sent_to_another_url(outbox, server, tmp_path):
    (tmp_path / "f").write_text("only copy")
    request = {"id": "a", "url": server.script("/old", 404), "file": "f", "fileMode": "move"}
    outbox.deliver(request)
    outbox.add(request | {"url": server.url("/new")})
    outbox.drain()
    assert server.on("/new")[0].body == b"only copy"


def test_same_id_with_a_changed_file_is_another_body(outbox, server, tmp_path):
    request = {"id": "a", "url": server.url(), "file": "f"}
    for text in ("one", "other"):
        (tmp_path / "f").write_text(text)
        outbox.add(request)
    outbox.drain()
    assert ([seen.body for seen in server.seen], len(outbox.bodies())) == ([b"other"], 1)
