"""Each row of the retry table."""

import email.utils
import signal
import time

import pytest
from driver import NEVER, QUICK, until
from loopback import Gate, hang_up, reply


def redirect(status, location):
    return reply(status, headers={"Location": location})


def test_success_and_accept_rules(outbox, server):
    accept = [{"status": 409, "bodyIncludes": "duplicate"}, {"status": 401}]
    answers = {"200": 200, "204": 204, "rule": reply(409, b"a duplicate"), "auth": 401, "other": reply(409, b"clash")}
    outbox.add(*({"id": id, "url": server.script(f"/{id}", step), "accept": accept} for id, step in answers.items()))
    outbox.drain()
    kinds = {result["id"]: result["kind"] for result in outbox.results()}
    assert kinds == dict.fromkeys(answers, "completed") | {"other": "error"}


def test_401_403_and_park_rules_wait_for_new_headers(outbox, server):
    retry = {"park": [{"status": 400, "bodyIncludes": "ExpiredToken"}]}
    answers = {"a": 401, "b": 403, "c": reply(400, b"ExpiredToken")}
    common = {"retry": retry, "headers": {"authorization": "old", "X-Kept": "1"}}
    outbox.add(*({"id": id, "url": server.script(f"/{id}", step)} | common for id, step in answers.items()))
    outbox.add({"id": "signed", "url": server.script("/s", 403), "sharedHeaders": False})
    for _ in range(2):
        outbox.drain()
    assert ([row["state"] for row in outbox.rows().values()], outbox.results()) == (["awaiting-auth"] * 4, [])
    assert len(server.seen) == 4
    assert outbox("headers", "-H", "Authorization: new").stdout == "Updated 3 requests\n"
    outbox.drain()
    assert [(seen.headers.get_all("authorization"), seen.headers["x-kept"]) for seen in server.seen[4:]] == [
        (["new"], "1")
    ] * 3
    assert list(outbox.rows("--state", "awaiting-auth")) == ["signed"]


def test_a_401_for_headers_that_were_replaced_meanwhile_never_parks(outbox, server):
    gate = Gate(then=401)
    events = outbox.watch()
    outbox.add({"id": "a", "url": server.script("/a", gate), "retry": NEVER})
    outbox.worker()
    gate.wait()
    outbox("headers", "-H", "Authorization: new")
    gate.open()
    until(lambda: any(event.get("state") == "completed" for event in events()))
    assert not any(event.get("state") == "awaiting-auth" for event in events())
    assert server.seen[1].headers["authorization"] == "new"


def test_temporary_failures_are_retried_with_one_key_and_fresh_request_ids(outbox, server):
    idle_at_s3 = reply(400, b"<Error><Code>RequestTimeout</Code></Error>")
    url = server.script("/a", 408, 429, 500, 503, 599, hang_up, idle_at_s3)
    assert outbox.deliver({"url": url, "data": 1, "retry": QUICK})["attempts"] == 8
    assert len({seen.headers["idempotency-key"] for seen in server.seen}) == 1
    assert len({seen.headers["x-request-id"] for seen in server.seen}) == 8


def test_an_answer_lost_on_a_kept_connection(outbox, server):
    outbox.add({"url": server.url("/first")}, {"url": server.script("/lost", hang_up), "data": 1})
    outbox.drain("--concurrency", 1)
    first, lost, again = server.seen
    assert lost.port == first.port
    assert again.headers["idempotency-key"] == lost.headers["idempotency-key"]
    assert [result["attempts"] for result in outbox.results()] == [1, 2]


def test_a_transient_rule_is_retried_until_it_is_spent(outbox, server):
    retry = QUICK | {"transient": [{"status": 409, "bodyIncludes": "busy", "maxRetries": 2}]}
    busy = reply(409, b"busy")
    result = outbox.deliver({"url": server.script("/a", busy, 500, busy, busy), "retry": retry})
    assert (result["attempts"], result["error"]["errorKind"], result["error"]["response"]["body"]) == (
        4,
        "http",
        "busy",
    )


def test_an_exempt_status_is_retried(outbox, server):
    retry = QUICK | {"terminalHttp": {"exempt": [404]}}
    assert outbox.deliver({"url": server.script("/a", 404, 404), "retry": retry})["kind"] == "completed"


def test_any_other_status_is_final(outbox, server):
    statuses = [301, 302, 303, 304, 400, 404, 410, 422]
    outbox.add(*({"id": str(s), "url": server.script(f"/{s}", redirect(s, "/moved")), "data": 1} for s in statuses))
    outbox.drain()
    errors = {int(r["id"]): (r["error"]["errorKind"], r["error"]["response"]["status"]) for r in outbox.results()}
    assert errors == {status: ("http", status) for status in statuses}
    assert len(server.seen) == len(statuses)


def test_307_and_308_keep_method_and_body_and_no_header_leaves_the_origin(outbox, server, other_server):
    server.script("/x/b", redirect(308, other_server.url("/c?sig=a%2Bb")))
    headers = {"Authorization": "secret", "X-Api-Key": "secret", "Content-Type": "text/x-mine"}
    request = {
        "url": server.script("/x/y/a", redirect(307, "../b")),
        "method": "PATCH",
        "data": [1],
        "headers": headers,
    }
    assert outbox.deliver(request)["attempts"] == 1
    assert server.seen[1].headers["authorization"] == "secret"
    (last,) = other_server.seen
    assert (last.method, last.target, last.body, last.headers["content-type"]) == (
        "PATCH",
        "/c?sig=a%2Bb",
        b"[1]",
        "text/x-mine",
    )
    assert "secret" not in str(last.headers)


@pytest.mark.parametrize(("hops", "kind"), [(5, "completed"), (6, "error")])
def test_a_get_follows_any_redirect_five_times(outbox, server, hops, kind):
    url = server.script("/a", *(redirect(status, "/a") for status in [301, 302, 303, 307, 308, 302][:hops]))
    assert outbox.deliver({"url": url, "method": "GET"})["kind"] == kind
    assert [seen.method for seen in server.seen] == ["GET"] * 6


@pytest.mark.parametrize("location", ["file:///etc/hostname", "ftp://127.0.0.1/"])
def test_a_redirect_to_another_scheme_is_an_error(outbox, server, location):
    error = outbox.deliver({"url": server.script("/a", redirect(307, location))})["error"]
    assert "Location: must begin with http" in error["message"]


def test_the_deadline_ends_the_last_wait_and_names_the_last_failure(outbox, server):
    outbox.worker()
    outbox.deliver({"url": server.url()})
    outbox("clear")
    deadline = int(time.time() * 1000) + 5000
    result = outbox.deliver({"url": server.script("/a", 502), "retry": NEVER, "expiresAt": deadline})
    assert (result["error"]["errorKind"], result["attempts"]) == ("expired", 1)
    assert "HTTP 502" in result["error"]["message"]
    assert result["at"] >= deadline


@pytest.mark.parametrize(("status", "state"), [(413, "error"), (401, "awaiting-auth")])
def test_a_status_before_the_body_is_sent_counts(outbox, server, tmp_path, status, state):
    def refuse(seen):
        seen.answer(status, headers={"Connection": "close"})
        # More than the sockets' buffers hold, so the reset cannot come before the client has looked for an answer.
        seen.read(64 << 20)
        raise ConnectionError

    with (tmp_path / "f").open("wb") as file:
        file.truncate(1 << 30)
    outbox.add({"id": "a", "url": server.script("/a", refuse), "file": "f", "fileMode": "reference"})
    outbox.drain()
    assert (outbox.row("a")["state"], len(server.seen)) == (state, 1)


def test_retry_after_in_seconds_and_as_a_date_holds_across_restarts(outbox, server):
    dates = []

    def busy_until_a_date(seen):
        dates.append(int(time.time()) + 3)
        reply(503, headers={"Retry-After": email.utils.formatdate(dates[0], usegmt=True)})(seen)

    url = server.script("/a", 500, reply(429, headers={"Retry-After": "3"}), busy_until_a_date)
    outbox.add({"id": "a", "url": url, "retry": QUICK})
    for status in (429, 503):
        worker = outbox.worker()
        until(lambda status=status: outbox.row("a").get("lastError", {}).get("httpCode", 0) == status)
        worker.send_signal(signal.SIGKILL)
        worker.wait()
    outbox.drain()
    times = [seen.time for seen in server.seen]
    assert times[2] - times[1] >= 2.99
    assert times[3] >= dates[0]
    assert outbox.result()["kind"] == "completed"


def test_a_stall_is_retried_and_a_slow_reader_is_not(outbox, server, tmp_path):
    def read_slowly(seen):
        for _ in range(60):
            seen.read(50_000)
            time.sleep(0.1)
        reply()(seen)

    for name, size in {"large": 32 << 20, "fits in the kernel": 3_000_000}.items():
        (tmp_path / name).write_bytes(bytes(size))
    common = {"timeouts": {"idleMs": 2000}, "retry": QUICK}
    outbox.add(
        {"id": "stops reading", "url": server.script("/a", Gate(read=False)), "file": "large"} | common,
        {"id": "never answers", "url": server.script("/b", Gate()), "data": 1} | common,
        {"id": "slow", "url": server.script("/c", read_slowly), "file": "fits in the kernel"} | common,
    )
    outbox.drain()
    assert {r["id"]: r["attempts"] for r in outbox.results()} == {"stops reading": 2, "never answers": 2, "slow": 1}


def test_an_origin_that_is_down_is_probed_by_one_request_and_holds_up_no_other(outbox, server, other_server):
    server.stop()
    outbox.add(*({"id": str(n), "url": server.url(f"/{n}?token=secret"), "retry": NEVER} for n in range(50)))
    outbox.add({"id": "other", "url": other_server.url()})
    worker = outbox.worker()
    outbox.wait_for("other", state="completed")
    outbox.wait_for("0", waitingFor="network")
    rows = outbox.rows("--state", "queued,running").values()
    assert sum(row["attempts"] for row in rows) <= 4
    assert "secret" not in str(rows)
    worker.terminate()
    worker.wait()
    server.start()
    outbox.drain()
    assert len(outbox.results()) == len(server.seen) + 1 == 51


def test_the_callers_rules_decide_before_the_default_table(outbox, server):
    retry = QUICK | {"fail": [{"status": 403}], "transient": [{"status": 500, "maxRetries": 2}]}
    server.script("/forbidden", 403)
    server.script("/broken", 500, 500, 500)
    outbox.add(*({"url": server.url(path), "retry": retry} for path in ("/forbidden", "/broken")))
    outbox.drain()
    ends = [(result["error"]["response"]["status"], result["attempts"]) for result in outbox.results()]
    assert ends == [(403, 1), (500, 3)]
