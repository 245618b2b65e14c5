"""Bad input gets a message that names the place and the cause, and costs nothing else."""

import json
import os
import sqlite3

import pytest

URL = "http://127.0.0.1:9/"
PART = {"url": URL, "range": {"start": 0, "end": 2}}
REFUSALS = [
    ({"ulr": URL}, 'unknown field "ulr"; did you mean "url"'),
    ({"retry": {"backoff": {"base": 1}}}, 'retry.backoff: unknown field "base"; did you mean "baseMs"'),
    ({"url": None}, "url: is required"),
    ({"url": "ftp://127.0.0.1/?secret"}, "url: must begin with http"),
    ({"url": "http://user:secret@127.0.0.1/"}, "url: holds a user name"),
    ({"url": "http://127.0.0.1:99999/"}, "url: the port"),
    ({"url": URL + "a\r\nb"}, "url: holds a control character"),
    ({"url": URL + "a" * 65536}, "url: is longer than the limit of 64 KiB"),
    ({"method": "TRACE"}, 'method: "TRACE" is not one of POST'),
    ({"method": "GET", "data": 1}, "method: a GET has no body"),
    ({"headers": {"A": "secret\r\nB: 1"}}, "headers.A: holds a CR, LF"),
    ({"headers": {"A": "secret\0"}}, "headers.A: holds a CR, LF, NUL"),
    ({"headers": {"Authorization: secret": ""}}, '"Authorization:" is not a header name'),
    ({"headers": {"A": "a" * 40000, "B": "b" * 40000}}, "headers: together they are larger than the limit of 64 KiB"),
    ({"headers": ["A: 1"]}, "headers: must be an object"),
    ({"id": 7}, "id: must be a string"),
    ({"id": ""}, "id: is empty"),
    *(({name: "x" * 1025}, f"{name}: is longer than the limit of 1 KiB") for name in ("id", "key", "lane")),
    ({"vars": "x" * (1 << 20)}, "vars: is larger than the limit of 1 MiB"),
    ({"data": json.loads("[" * 257 + "]" * 257)}, "data: JSON is nested deeper than the limit of 256"),
    ({"data": 1, "file": "f"}, "give at most one"),
    ({"file": "absent"}, 'absent": No such file or directory [E_FILE_MISSING]'),
    ({"file": "."}, "is not a regular file [E_FILE_MISSING]"),
    ({"file": "pipe"}, "is not a regular file"),
    ({"file": "f", "fileMode": "link"}, "fileMode:"),
    ({"form": [{"name": "a"}]}, "form[0]: needs exactly one of string and path"),
    ({"form": [{"name": "a", "string": ""}, {"name": "b", "path": "absent"}]}, "form[1].path: cannot read"),
    ({"form": [{"name": "a", "string": "", "contentType": "a\r\nb"}]}, "form[0].contentType: holds a CR"),
    ({"form": [{"name": "a", "string": ""}] * 10001}, "form: has more items than the limit of 10,000"),
    ({"parts": [PART]}, "parts: needs a file"),
    ({"file": "f", "parts": []}, "parts: must hold at least one"),
    ({"file": "f", "parts": [PART]}, "parts: they end at byte 2, but the file has 4 bytes"),
    ({"file": "f", "parts": [PART, PART]}, "parts[1].range: must start at 2"),
    ({"file": "f", "parts": [{"url": URL, "range": {"start": 0, "end": 1.5}}]}, "parts[0].range.end: must be a whole"),
    ({"file": "f", "parts": [PART] * 10001}, "parts: has more items than the limit of 10,000"),
    ({"tus": True}, "tus: needs a file"),
    ({"file": "f", "complete": {"format": "s3", "url": URL}}, "complete: needs parts"),
    ({"expiresAt": 1893456000}, "expiresAt: 1893456000 looks like seconds"),
    ({"accept": [{"status": 42}]}, "accept[0].status: 42 is not an HTTP status"),
    ({"retry": {"backoff": {"jitter": 2}}}, "retry.backoff.jitter: must be from 0 to 1"),
    ({"timeouts": {"idleMs": 0}}, "timeouts.idleMs: must be at least 1 ms"),
    ({"idempotencyKey": 1}, "idempotencyKey: must be a string or false"),
]


def test_each_bad_line_is_named_and_the_others_are_stored(outbox, tmp_path):
    (tmp_path / "f").write_text("1234")
    os.mkfifo(tmp_path / "pipe")
    lines = [json.dumps({"url": URL} | fields) for fields, _ in REFUSALS]
    lines += ['{"headers":{"A":"secret', "[]", json.dumps({"url": URL}) + ',"op":"clear"']
    expected = [message for _, message in REFUSALS] + ["not valid JSON at byte", "must be an object", "not valid JSON"]
    good = json.dumps({"url": URL, "id": "good", "lane": None, "data": json.loads("[" * 256 + "]" * 256)})
    done = outbox("add", input="\n".join([*lines, good]), code=1)
    for number, (line, message) in enumerate(zip(done.stderr.splitlines(), expected, strict=True), 1):
        assert line.startswith(f"outbox: line {number}: ")
        assert message in line
    assert "secret" not in done.stderr
    assert (done.stdout, list(outbox.rows()), outbox.bodies()) == ("good\n", ["good"], [])


def test_data_and_lines_up_to_their_limits_and_past_them(optimised, server):
    def line(size):
        return json.dumps({"url": server.url(), "data": "x" * (size - 2)}) + "\n"

    done = optimised("add", input=line((32 << 20) + 1) + line(65 << 20) + line(32 << 20), code=1)
    first, second = done.stderr.splitlines()
    assert "line 1: data: is larger than the limit of 32 MiB" in first
    assert "line 2: it is longer than the limit of 64 MiB" in second
    optimised.drain()
    assert [seen.size for seen in server.seen] == [32 << 20]


@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
def test_json_lines_as_people_save_them(outbox, server, tmp_path, ending):
    lines = [
        f'{{"id":"a","url":"{server.url()}","method":"put"}}',
        "",
        " \t",
        "{",
        f' {{"id":"ü",\t"url":" {server.url()} "}} ',
    ]
    (tmp_path / "in.jsonl").write_bytes(("\ufeff" + ending.join(lines)).encode())
    done = outbox("add", "in.jsonl", code=1)
    assert (done.stdout, done.stderr.startswith("outbox: in.jsonl: line 4: not valid JSON")) == ("a\nü\n", True)
    outbox.drain()
    assert sorted(seen.method for seen in server.seen) == ["POST", "PUT"]


def test_text_in_another_encoding_is_refused_with_the_cause(outbox):
    line = json.dumps({"url": URL, "id": "é"}, ensure_ascii=False)
    for encoding in ("utf-16", "latin-1"):
        assert b"UTF-8" in outbox("add", input=line.encode(encoding), code=1).stderr
    assert outbox.rows() == {}


WRONG_CALLS = [
    [],
    ["nonsense"],
    ["send"],
    ["send", URL, "-X", "TRACE"],
    ["send", URL, "-H", "secret"],
    ["send", URL, "--json", "1", "-T", "f"],
    ["send", URL, "--expires", "tomorrow"],
    ["run", "--for", "-1s"],
    ["run", "--concurrency", "0"],
    ["list", "--state", "done"],
    ["cancel"],
    ["cancel", "a", "--all"],
    ["cancel", "--al"],
    ["ack"],
    ["headers"],
    ["--dir", "", "clear"],
]


def test_a_wrong_call_exits_with_2_and_touches_nothing(outbox):
    for call in WRONG_CALLS:
        done = outbox(*call, code=2)
        assert "--help" in done.stderr, call
        assert (done.stdout, "secret" in done.stderr) == ("", False)
    assert not outbox.dir.exists()


def test_a_file_that_cannot_be_read_is_named(outbox):
    calls = [["add", "absent"], ["send", URL, "-T", "absent"], ["send", URL, "--json", "@absent"]]
    calls += [["send", URL, "-F", "a=@absent"], ["headers", "-H", "@absent"], ["--cacert", "absent", "send", URL]]
    for call in calls:
        assert 'absent": No such file or directory' in outbox(*call, code=1).stderr
    assert outbox.rows() == {}


def edit_store(outbox, sql):
    database = sqlite3.connect(outbox.dir / "outbox.db", isolation_level=None)
    database.execute(sql)
    database.close()


def test_a_store_from_a_newer_release_is_refused_untouched(outbox):
    outbox.add({"url": URL})
    edit_store(outbox, "PRAGMA user_version = 1000")
    before = {path: path.read_bytes() for path in outbox.files()}
    for call in (["list"], ["clear"], ["send", URL]):
        assert "newer release" in outbox(*call, code=1).stderr
    assert {path: path.read_bytes() for path in outbox.files()} == before


def test_a_row_that_cannot_be_read_is_set_aside_with_its_bytes(outbox, server, tmp_path):
    (tmp_path / "f").write_text("only copy")
    outbox.add({"id": "bad", "url": server.url(), "file": "f"})
    outbox.add({"id": "good", "url": server.url()})
    edit_store(outbox, "UPDATE contents SET request = '{\"url', vars = '[' WHERE seq = 1")
    outbox.drain()
    assert {result["id"]: result["kind"] for result in outbox.results()} == {"bad": "error", "good": "completed"}
    assert '"bad": the stored request cannot be read' in outbox("diagnostics").stdout
    assert outbox.holds("only copy")


def test_kept_files_survive_the_loss_of_the_database(outbox, tmp_path):
    (tmp_path / "f").write_text("only copy")
    outbox.add({"url": URL, "file": "f", "fileMode": "move"})
    (outbox.dir / "outbox.db").unlink()
    outbox.drain()
    assert "the files of its requests are in outbox-rescued-" in outbox("diagnostics").stdout
    assert outbox.holds("only copy")
    outbox("clear")
    assert not outbox.holds("only copy")


def test_a_cut_off_database_is_reported_and_the_next_start_sends_what_is_left(outbox, server):
    outbox.add(*({"url": server.url(f"/{n}"), "data": "x" * 500} for n in range(200)))
    database = outbox.dir / "outbox.db"
    cut = database.read_bytes()[: database.stat().st_size * 3 // 4]
    database.write_bytes(cut)
    assert "is damaged" in outbox("run", "--until-idle", code=1).stderr
    assert "outbox-rescued-" in outbox("run", "--until-idle").stderr
    assert "requests may be missing" in outbox("list").stderr
    assert len(server.seen) >= 80
    assert "requests could be read" in outbox("diagnostics").stdout
    assert [path.read_bytes() for path in outbox.dir.glob("outbox-rescued-*/outbox.db")] == [cut]


def test_a_detached_worker_repairs_the_damage_that_it_meets(outbox, server):
    outbox.add(*({"url": server.url(f"/{n}"), "data": "x" * 500} for n in range(200)))
    database = outbox.dir / "outbox.db"
    database.write_bytes(database.read_bytes()[: database.stat().st_size * 3 // 4])
    outbox("run", "--until-idle", "--detached")
    assert len(server.seen) >= 80


def test_send_says_so_when_no_worker_can_start(outbox, server):
    (outbox.dir / "outbox.worker").mkdir(parents=True)
    assert "is stored, but no worker could be started" in outbox("send", server.url(), code=1).stderr
    assert len(outbox.rows()) == 1


def test_a_missing_or_cut_body_fails_its_own_request_alone(outbox, server):
    for id in ("gone", "cut", "whole"):
        (outbox.folder / id).write_text(id)
        outbox.add({"id": id, "url": server.url(), "file": id})
    kept = {(folder / "0").read_text(): folder / "0" for folder in outbox.bodies()}
    kept["gone"].unlink()
    kept["cut"].write_text("c")
    outbox.drain()
    kinds = {result["id"]: result.get("error", {}).get("errorKind") for result in outbox.results()}
    assert kinds == {"gone": "file", "cut": "file", "whole": None}
    assert kept["cut"].exists()
