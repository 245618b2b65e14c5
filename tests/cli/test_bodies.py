"""What arrives at the server, and what comes back."""

import base64
import gzip
import json
import os
import re
import resource
import subprocess
from urllib.parse import quote

import pytest
from driver import QUICK, macos_lacks, tiling, until
from loopback import Gate, reply

PARSE_FORM = """
const body = require("fs").readFileSync(0);
new Response(body, {headers: {"content-type": process.argv[1]}}).formData().then(async (form) => {
  const fields = [];
  for (const [name, v] of form) fields.push(typeof v === "string" ? [name, v] : [name, v.name, v.type, await v.text()]);
  console.log(JSON.stringify(fields));
});
"""


def parsed_by_node(seen):
    command = ["node", "-e", PARSE_FORM, seen.headers["content-type"]]
    return json.loads(subprocess.run(command, input=seen.body, capture_output=True, check=True).stdout)


def test_json_keeps_its_key_order_and_every_digit(outbox, server):
    data = '{"z":9007199254740993,"a":[18446744073709551615,123456789012345678901234567890,1.10,null],"é":"📷\\n"}'
    outbox(
        "add", input=f'{{"url":"{server.url()}","data": {data},"vars":{data}}}\n{{"url":"{server.url()}","data":null}}'
    )
    outbox.drain("--concurrency", 1)
    assert [seen.body.decode() for seen in server.seen] == [data, "null"]
    assert server.seen[0].headers["content-type"] == "application/json"
    assert data in outbox("results", "--json").stdout


def test_a_path_is_never_decoded_and_a_uri_once(outbox, server, tmp_path):
    for name in ("a b#1.jpg", "a%20b.jpg"):
        (tmp_path / name).write_text(name)
    sources = ["a b#1.jpg", f"file://{tmp_path}/a%20b%231.jpg", f"file://{tmp_path}/a b#1.jpg"]
    sources += ["a%20b.jpg", f"file://{tmp_path}/{quote('a%20b.jpg')}"]
    outbox.add(*({"url": server.url(), "file": source} for source in sources))
    outbox.drain()
    assert sorted(seen.body for seen in server.seen) == [b"a b#1.jpg"] * 3 + [b"a%20b.jpg"] * 2


@macos_lacks("a file system that takes such a name")
def test_a_file_whose_name_is_not_utf8(outbox, server, tmp_path):
    name = os.fsdecode(b"caf\xe9%41")
    (tmp_path / name).write_text("bytes")
    outbox("send", server.url(), "-T", name, "--file-mode", "reference", "--wait")
    assert server.seen[0].body == b"bytes"


def test_a_form_keeps_order_names_types_and_its_boundary_across_a_restart(outbox, server, tmp_path):
    odd = 'отчёт "v2" 📷.pdf'
    for name, text in {odd: "one", "two.jpg": "two", "empty": ""}.items():
        (tmp_path / name).write_text(text)
    form = [
        {"name": "photos[]", "path": odd},
        {"name": "photos[]", "path": "two.jpg", "fileName": "line\r\nbreak", "contentType": "image/jpeg"},
        {"name": "tag", "string": "a"},
        {"name": "tag", "string": "b"},
        {"name": "meta", "string": '{"city":"Zürich"}', "contentType": "application/json"},
        {"name": "nothing", "path": "empty"},
    ]
    outbox.add({"url": server.script("/a", 401), "form": form, "headers": {"Content-Type": "multipart/form-data"}})
    outbox.drain()
    outbox("headers", "-H", "Authorization: new")
    outbox.drain()
    first, second = server.seen
    assert first.body == second.body
    assert 'filename="отчёт %22v2%22 📷.pdf"'.encode() in first.body
    assert b'filename="line%0D%0Abreak"' in first.body
    assert 'Content-Type: application/json\r\n\r\n{"city":"Zürich"}\r\n'.encode() in first.body
    assert parsed_by_node(first) == [
        ["photos[]", odd, "application/octet-stream", "one"],
        ["photos[]", "line\r\nbreak", "image/jpeg", "two"],
        ["tag", "a"],
        ["tag", "b"],
        ["meta", '{"city":"Zürich"}'],
        ["nothing", "empty", "application/octet-stream", ""],
    ]


def test_an_empty_file(outbox, server, tmp_path):
    (tmp_path / "empty").touch()
    events = outbox.watch()
    assert outbox.deliver({"url": server.url(), "file": "empty"})["kind"] == "completed"
    assert server.seen[0].headers["content-length"] == "0"
    progress = until(lambda: [event for event in events() if event["event"] == "progress"])
    assert [(event["bytesSent"], event["totalBytes"]) for event in progress] == [(0, 0)]


CHANGES = {
    "appended": lambda path: path.write_bytes(path.read_bytes() + b"more"),
    "cut": lambda path: os.truncate(path, 3),
    "rewritten": lambda path: (path.write_bytes(b"ORIGINAL"), os.utime(path, (1, 1))),
    "deleted": lambda path: path.unlink(),
}


@pytest.mark.parametrize("change", CHANGES)
def test_a_copy_sends_the_original_and_a_reference_fails_when_the_source_changes(outbox, server, tmp_path, change):
    (tmp_path / "f").write_bytes(b"original")
    outbox.add(*({"id": mode, "url": server.url(), "file": "f", "fileMode": mode} for mode in ("copy", "reference")))
    CHANGES[change](tmp_path / "f")
    outbox.drain()
    assert [seen.body for seen in server.seen] == [b"original"]
    assert {r["id"]: r.get("error", {}).get("errorKind") for r in outbox.results()} == {
        "copy": None,
        "reference": "file",
    }


def test_a_reference_that_changes_during_the_transfer_never_arrives_whole(outbox, server, tmp_path):
    (tmp_path / "f").write_bytes(bytes(64 << 20))
    gate = Gate(read=False)
    outbox.add({"id": "a", "url": server.script("/a", gate), "file": "f", "fileMode": "reference"})
    outbox.worker()
    gate.wait()
    with (tmp_path / "f").open("r+b") as file:
        file.write(b"changed")
    gate.open()
    assert outbox.wait_for("a", state="error")["lastError"]["errorKind"] == "file"
    assert not server.seen[0].whole


def test_move_takes_the_source_but_never_the_target_of_a_link(outbox, server, tmp_path):
    for name in ("plain", "target"):
        (tmp_path / name).write_text(name)
    (tmp_path / "link").symlink_to("target")
    assert "url" in outbox.add({"file": "plain", "fileMode": "move"}, code=1)
    outbox.add(*({"url": server.url(), "file": name, "fileMode": "move"} for name in ("plain", "link")))
    assert [(tmp_path / name).exists() for name in ("plain", "link", "target")] == [False, False, True]
    (tmp_path / "target").write_text("TARGET")
    outbox.drain()
    assert sorted(seen.body for seen in server.seen) == [b"plain", b"target"]


def test_a_copy_that_runs_out_of_room_is_refused_and_leaves_nothing(outbox, server, tmp_path):
    (tmp_path / "f").write_bytes(bytes(8 << 20))
    lines = [{"url": server.url(), "file": "f"}, {"id": "small", "url": server.url()}]
    done = outbox(
        "add",
        input="\n".join(map(json.dumps, lines)),
        code=1,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (4 << 20, 4 << 20)),
    )
    assert re.search("line 1: .*too large.*E_STORAGE", done.stderr)
    assert (list(outbox.rows()), outbox.bodies(), (tmp_path / "f").stat().st_size) == (["small"], [], 8 << 20)


def test_a_kill_during_the_copy_leaves_no_row_and_no_orphan(optimised, server, tmp_path):
    with (tmp_path / "f").open("wb") as file:
        file.truncate(8 << 30)
    sender = optimised.start("send", server.url(), "-T", "f")
    until(lambda: list(optimised.dir.glob("outbox-bodies/*/0")))
    sender.kill()
    sender.wait()
    assert len(optimised.bodies()) == 1
    assert (optimised.rows(), optimised.bodies(), (tmp_path / "f").stat().st_size) == ({}, [], 8 << 30)


def test_the_target_goes_out_as_given(outbox, server, tmp_path):
    (tmp_path / "f.jpg").write_text("x")
    targets = {
        "/b/a%2Fb%20c?Signature=x%2By%3D": None,
        "/a/../b//c?x=[1]|": None,
        "/a b/ü?q=é#top": "/a%20b/%C3%BC?q=%C3%A9",
    }
    outbox.add(*({"url": server.url(target), "method": "put", "file": "f.jpg"} for target in targets))
    outbox.drain()
    assert {seen.target for seen in server.seen} == {sent or given for given, sent in targets.items()}
    for seen in server.seen:
        assert (seen.method, seen.headers["content-length"], seen.headers["content-type"]) == ("PUT", "1", None)


def test_the_library_owns_the_length_and_the_request_id(outbox, server):
    headers = {"content-length": "99", "Transfer-Encoding": "chunked", "X-Request-Id": "mine", "X-A": "1", "x-a": 2}
    outbox.deliver({"url": server.url(), "data": 1, "headers": headers})
    seen = server.seen[0].headers
    assert (seen.get_all("content-length"), seen["transfer-encoding"], seen.get_all("x-a")) == (["1"], None, ["2"])
    assert seen["x-request-id"] != "mine"


def test_idempotency_keys(outbox, server):
    requests = {method: {"method": method} for method in ("POST", "PATCH", "PUT", "DELETE", "GET")}
    requests |= {"set": {"idempotencyKey": "mine", "method": "PUT"}, "off": {"idempotencyKey": False}}
    outbox.add(*({"url": server.url(f"/{name}")} | fields for name, fields in requests.items()))
    outbox.drain()
    keys = {seen.path[1:]: seen.headers["idempotency-key"] for seen in server.seen if "idempotency-key" in seen.headers}
    assert keys.pop("set") == "mine"
    assert sorted(keys) == ["PATCH", "POST"]
    assert all(re.fullmatch('"[0-9a-f-]{36}"', key) for key in keys.values())
    assert keys["PATCH"] != keys["POST"]


def test_responses_are_decompressed_cut_and_kept_as_bytes(outbox, server):
    answers = {
        "packed": reply(200, gzip.compress(b"hello"), {"Content-Encoding": "gzip", "X-Mixed-Case": "1"}),
        "long": reply(200, "€".encode() * 400_000),
        "binary": reply(200, b"\xff\x00"),
    }
    outbox.add(*({"id": id, "url": server.script(f"/{id}", step)} for id, step in answers.items()))
    outbox.drain()
    responses = {result["id"]: result["response"] for result in outbox.results()}
    assert (responses["packed"]["body"], responses["packed"]["headers"]["x-mixed-case"]) == ("hello", "1")
    assert (responses["long"]["body"], responses["long"]["bodyTruncated"]) == ("€" * ((1 << 20) // 3), True)
    assert base64.b64decode(responses["binary"]["bodyBase64"]) == b"\xff\x00"


def test_parts_go_three_at_a_time_each_with_its_own_key_and_headers(outbox, server, tmp_path):
    (tmp_path / "f").write_bytes(b"aaabbbcccddde")
    gate = Gate()
    parts = tiling(server.url("/p"), 13, 3)
    parts[4]["headers"] = {"x-a": "part"}
    for n in range(3):
        server.script(f"/p/{n}", gate)
    server.default = reply(201, headers={"ETag": '"tag"'})
    outbox.add({"id": "a", "file": "f", "parts": parts, "headers": {"X-A": "all"}})
    outbox.worker()
    outbox.wait_for("a", bytesSent=9)
    assert len(server.seen) == 3
    gate.open()
    outbox.wait_for("a", state="completed")
    seen = sorted(server.seen, key=lambda seen: seen.path)
    assert [(s.body, s.headers["x-a"]) for s in seen] == [(bytes([c]) * 3, "all") for c in b"abcd"] + [(b"e", "part")]
    assert len({s.headers["idempotency-key"] for s in seen}) == 5
    assert outbox.result()["parts"] == [{"status": 200}] * 3 + [{"status": 201, "etag": '"tag"'}] * 2


def test_accepted_parts_go_once_when_the_server_goes_away(outbox, server, tmp_path):
    (tmp_path / "f").write_bytes(bytes(5000))
    for n in (2, 3, 4):
        server.script(f"/p/{n}", Gate())
    events = outbox.watch()
    outbox.add({"id": "a", "file": "f", "parts": tiling(server.url("/p"), 5000, 1000), "retry": QUICK})
    outbox.worker()
    server.wait_for(5)
    server.stop()
    outbox.wait_for("a", waitingFor="network")
    server.start()
    until(lambda: any(event.get("state") == "completed" for event in events()))
    assert [len(server.on(f"/p/{n}")) for n in range(5)] == [1, 1, 2, 2, 2]
    progress = [event["bytesSent"] for event in events() if event["event"] == "progress"]
    assert max(progress) == progress[-1] == 5000
