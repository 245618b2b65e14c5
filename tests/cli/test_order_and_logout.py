import re
import subprocess

from driver import NEVER, macos_lacks, until
from loopback import Gate, reply


def test_a_lane_keeps_its_order_across_a_retry_and_a_restart(outbox, server):
    outbox.add(
        {"id": "A", "lane": "chat", "url": server.script("/A", 503), "retry": NEVER},
        {"id": "B", "lane": "chat", "url": server.url("/B")},
    )
    worker = outbox.worker()
    outbox.wait_for("A", waitingFor="backoff")
    outbox.add({"id": "C", "lane": "chat", "url": server.url("/C")}, {"id": "D", "url": server.url("/D")})
    outbox.wait_for("D", state="completed")
    assert [outbox.row(id)["waitingFor"] for id in "BC"] == ["lane", "lane"]
    worker.kill()
    worker.wait()
    outbox("retry", "A")
    outbox.drain()
    assert server.paths() == ["/A", "/D", "/A", "/B", "/C"]


@macos_lacks("strace")
def test_100000_in_a_held_lane_cost_other_requests_nothing(optimised, server):
    def pages_read_to_send_another():
        optimised.add({"url": server.url("/other")})
        tracer = ["strace", "-f", "-e", "trace=pread64"]
        command = [*tracer, *optimised.command("run", "--until-idle")]
        trace = subprocess.run(command, env=optimised.env, capture_output=True, text=True, check=True).stderr
        return len(re.findall(r"= 2048$", trace, re.MULTILINE))

    optimised.add({"lane": "held", "url": server.script("/head", 401)})
    optimised.drain()
    when_empty = pages_read_to_send_another()
    optimised.add(*({"lane": "held", "url": server.url("/behind")} for _ in range(100_000)))
    # The trees are two levels deeper. The rows fill over 10,000 pages.
    assert 0 < pages_read_to_send_another() < when_empty + 40
    assert server.paths() == ["/head", "/other", "/other"]


def test_a_high_priority_request_starts_beside_four_large_uploads(outbox, server):
    server.default = Gate(read=False)
    (outbox.folder / "big").write_bytes(bytes(2 << 20))
    outbox.add(*({"url": server.url("/big"), "file": "big"} for _ in range(5)))
    outbox.worker()
    server.wait_for(4)
    assert outbox("send", server.script("/now", reply(200, b"ok")), "--priority", "high", "--wait").stdout == "ok"
    assert len(server.on("/big")) == 4


def test_after_clear_nothing_old_is_sent_and_no_file_holds_it(outbox, server):
    old = {"headers": {"Authorization": "OLD-TOKEN"}, "vars": "OLD-VARS"}
    running = Gate(read=False)
    (outbox.folder / "photo").write_bytes(b"OLD-PHOTO" * (2 << 20))
    outbox.add(
        old | {"id": "done", "url": server.script("/done", reply(200, b"OLD-ANSWER"))},
        old | {"id": "parked", "url": server.script("/parked", 401), "data": "OLD-DATA"},
        old | {"id": "queued", "url": server.script("/queued", 503) + "?OLD-SIGNATURE", "retry": NEVER},
        old | {"id": "running", "url": server.script("/running", running), "file": "photo"},
    )
    outbox.worker()
    running.wait()
    until(lambda: [row["state"] for row in outbox.rows().values()][:2] == ["completed", "awaiting-auth"])
    outbox.wait_for("queued", waitingFor="backoff")
    assert outbox.holds("OLD-")

    outbox("clear")
    assert not outbox.holds("OLD-")
    assert (outbox.rows(), outbox.results()) == ({}, [])
    running.open()
    outbox("headers", "-H", "Authorization: new")
    outbox("send", server.url("/new"), "--wait")
    assert server.paths()[4:] == ["/new"]
    assert not server.on("/running")[0].whole


def test_clear_by_key_leaves_the_others(outbox, server):
    outbox.add(
        *({"id": key, "key": key, "url": server.url(), "headers": {"A": f"{key}-token"}} for key in ("me", "you"))
    )
    outbox.drain()
    outbox("clear", "--key", "me")
    assert list(outbox.rows()) == [outbox.result()["id"]] == ["you"]
    assert not outbox.holds("me-token")
