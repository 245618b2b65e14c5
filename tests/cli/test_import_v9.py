"""The import of version 9's files, in Android's layout and in iOS's."""

import base64
import json
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest
from driver import ROOT, macos_lacks, tiling
from loopback import reply

BLOB = b"aaaabbbbcc"
ODD_ID = "cap/ü?>>='📷"


class App:
    """An app's folder, written as version 9 wrote it."""

    def __init__(self, root, platform):
        self.root, self.android = root, platform == "android"
        self.journal = root / ("rnbgupload-events" if self.android else "RNFileUploaderEvents")
        self.chunked = root / ("rnbgupload-chunked" if self.android else "RNFileUploaderChunked")
        self.journal.mkdir(parents=True)
        self.chunked.mkdir()

    def dump(self, value):
        text = json.dumps(value, ensure_ascii=False)
        escapes = {c: f"\\u{ord(c):04x}" for c in "<>&='"} if self.android else {"/": "\\/"}
        return text.translate(str.maketrans(escapes))

    def event(self, name, id, type, at, **fields):
        entry = {"eventId": name, "uploadId" if self.android else "id": id, "type": type}
        entry["timestamp"] = 1767225600000 + at + (0 if self.android else 0.25)
        (self.journal / f"{name}.json").write_text(self.dump(entry | fields))

    def upload(self, id, parts=None, accepted=()):
        folder = self.chunked / base64.urlsafe_b64encode(id.encode()).decode().rstrip("=")
        folder.mkdir()
        (folder / "blob").write_bytes(BLOB)
        if parts:
            old = {"Authorization": "OLD-TOKEN"}
            flat = [
                {"url": p["url"], "headers": old, "accepted": n in accepted} | p["range"] for n, p in enumerate(parts)
            ]
            (folder / "manifest.json").write_text(self.dump({"id": id, "parts": flat, "accept": []}))
            (folder / ("manifest.tmp" if self.android else "part-1.X.4-8")).write_text("debris")
        return folder

    def files(self):
        return {path.relative_to(self.root): path.read_bytes() for path in self.root.rglob("*") if path.is_file()}


@pytest.fixture(params=["android", "ios"])
def app(request, tmp_path):
    return App(tmp_path / "app", request.param)


def signed_parts(server, part_size=4):
    return [part | {"url": part["url"] + "?a=1&sig=x%2By"} for part in tiling(server.url("/p"), len(BLOB), part_size)]


@pytest.mark.parametrize("platform", ["android", "ios"])
def test_the_sample_folders(outbox, tmp_path, platform):
    shutil.copytree(ROOT / "tests/fixtures/v9" / platform, tmp_path / "app")
    assert outbox("import-v9", "app").stdout == "Imported 2 uploads\n"
    rows = outbox.rows()
    response = {"status": 201, "headers": {"content-type": "text/plain"}, "body": "saved=yes", "bodyTruncated": False}
    assert rows["note-7"]["vars"] == {"kind": "completed", "at": 1767225600123, "response": response}
    assert [rows["photo-42"][name] for name in ("state", "bytesSent", "totalBytes")] == ["cancelled", 16, 26]


def test_each_id_becomes_one_read_only_row_with_its_newest_result(outbox, app):
    app.event("1", ODD_ID, "completed", 2)
    app.event(
        "2", ODD_ID, "error", 3, errorKind="http", error="HTTP 400", responseCode=400, responseBody="a=/b", partIndex=1
    )
    app.event("3", ODD_ID, "cancelled", 1)
    app.event("4", "other", "cancelled", 1, cancelReason="user")
    outbox("import-v9", app.root)
    rows = outbox.rows("--key", "legacy")
    assert {id: row["state"] for id, row in rows.items()} == {ODD_ID: "error", "other": "cancelled"}
    kept = rows[ODD_ID]["vars"]
    assert (kept["response"]["body"], kept["error"]) == (
        "a=/b",
        {"errorKind": "http", "message": "HTTP 400", "partIndex": 1},
    )

    assert "read-only" in outbox("retry", ODD_ID, code=1).stderr
    outbox("retry", "--all")
    outbox.drain()
    assert (outbox.rows(), outbox.results()) == (rows, [])
    outbox("cancel", ODD_ID)
    outbox("import-v9", app.root)
    assert list(outbox.rows()) == ["other"]


def test_unreadable_files_are_skipped_with_one_warning_and_a_second_run_changes_nothing(outbox, app, server):
    app.event("good", "good", "completed", 1)
    app.event("nameless", "", "completed", 1)
    (app.journal / "cut.json").write_text('{"eventId":"cut","type":"comp')
    (app.journal / "empty.json").touch()
    (app.upload("cut manifest", signed_parts(server)) / "manifest.json").write_text('{"id":"cut m')
    warnings = outbox("import-v9", app.root).stderr
    assert [name in warnings for name in ("cut.json", "empty.json", "nameless.json", "manifest.json")] == [True] * 4
    assert len(outbox("diagnostics", "--json").stdout.splitlines()) == 4
    before = (outbox.rows(), app.files(), outbox.bodies())
    assert {id: row["totalBytes"] for id, row in before[0].items()} == {"good": 0, "cut manifest": len(BLOB)}

    assert outbox("import-v9", app.root).stdout == "Imported 0 uploads\n"
    assert (outbox.rows(), app.files(), outbox.bodies()) == before
    assert outbox("diagnostics").stdout == ""


@pytest.mark.parametrize(("accepted", "sent"), [((0, 2), [b"bbbb"]), ((0, 1, 2), [])])
def test_the_same_parts_go_on_from_those_accepted(outbox, app, server, accepted, sent):
    parts = signed_parts(server)
    app.upload(ODD_ID, parts, accepted)
    outbox("import-v9", app.root)
    assert (app.files(), outbox.holds("OLD-TOKEN")) == ({}, False)
    request = {"id": ODD_ID, "key": "video", "file": "long gone", "parts": parts, "headers": {"Authorization": "new"}}
    outbox.add(request, request)
    outbox.drain()
    assert [(s.method, s.body, s.headers["authorization"]) for s in server.seen] == [
        ("PUT", body, "new") for body in sent
    ]
    assert outbox.holds(BLOB.decode())
    (result,) = outbox.results("--ack")
    assert (result["kind"], result["key"], len(result["parts"]), outbox.bodies()) == ("completed", "video", 3, [])


@pytest.mark.parametrize("has_manifest", [True, False])
def test_other_parts_start_over_on_the_kept_bytes(outbox, app, server, has_manifest):
    app.upload(ODD_ID, signed_parts(server) if has_manifest else None, accepted=(0,))
    outbox("import-v9", app.root)
    assert outbox.row(ODD_ID)["state"] == "cancelled"
    outbox.deliver({"id": ODD_ID, "file": "long gone", "parts": signed_parts(server, 5)})
    assert sorted(seen.body for seen in server.seen) == [b"aaaab", b"bbbcc"]


@pytest.mark.parametrize("removal", [["cancel", "a"], ["clear"]])
def test_a_blob_goes_only_when_it_is_asked_to(outbox, app, server, removal):
    app.upload("a", signed_parts(server))
    app.event("1", "a", "completed", 1)
    outbox("import-v9", app.root)
    assert "cancel it first" in outbox.add({"id": "a", "url": server.url(), "data": 1}, code=1)
    assert "has 10 bytes" in outbox.add({"id": "a", "file": "gone", "parts": tiling(server.url(), 9, 9)}, code=1)
    outbox.drain()
    assert outbox.holds(BLOB.decode())
    outbox(*removal)
    assert not outbox.holds(BLOB.decode())


def test_no_other_body_takes_the_place_of_a_blob_even_once_it_is_adopted(outbox, app, server):
    parts = signed_parts(server)
    app.upload("a", parts)
    outbox("import-v9", app.root)
    (outbox.folder / "new").write_bytes(BLOB[::-1])
    (outbox.folder / "same").write_bytes(BLOB)
    server.default = reply(400)
    for _ in ("as imported", "as adopted"):
        assert "cancel it first" in outbox.add({"id": "a", "url": server.url(), "data": 1}, code=1)
        assert "cancel it first" in outbox.add({"id": "a", "file": "new", "parts": parts}, code=1)
        outbox.add({"id": "a", "file": "same", "parts": parts})
        outbox.drain()
        assert outbox.row("a")["state"] == "error"
    assert outbox.holds(BLOB.decode())


def test_what_is_not_version_9s_to_take_is_left_alone(outbox, app, server):
    (app.journal / "ten.json").write_text('{"eventId":"ten","id":"ten","kind":"completed","at":1}')
    (app.upload("ten") / "entry.json").write_text("{}")
    app.upload("taken", signed_parts(server))
    outbox.add({"id": "taken", "url": server.url()})
    before = app.files()
    assert "another request has its id" in outbox("import-v9", app.root).stderr
    assert (app.files(), [row["key"] for row in outbox.rows().values()]) == (before, ["default"])


def test_a_folder_of_neither_layout_is_refused(outbox, tmp_path):
    assert "holds no folder of version 9" in outbox("import-v9", tmp_path, code=1).stderr


@macos_lacks("strace")
@pytest.mark.parametrize("across_file_systems", [False, True])
def test_a_kill_at_each_step_loses_nothing(optimised, app, server, across_file_systems):
    parts = signed_parts(server)
    app.upload("a", parts, accepted=(0,))
    app.event("1", "b", "completed", 2)
    app.event("2", "b", "error", 1)
    kills = 0
    with tempfile.TemporaryDirectory(dir="/dev/shm" if across_file_systems else optimised.folder) as home:
        copy = Path(home) / "app"
        for call in ("mkdir", "rename", "unlink", "unlinkat", "rmdir", "fsync", "fdatasync"):
            for number in range(1, 100):
                for folder in (copy, optimised.dir):
                    shutil.rmtree(folder, ignore_errors=True)
                shutil.copytree(app.root, copy)
                optimised("list")
                tracer = ["strace", "-f", "-o", "/dev/null", "-e", f"inject=?{call}:signal=KILL:when={number}"]
                command = [*tracer, *optimised.command("import-v9", copy)]
                code = subprocess.run(command, env=optimised.env, capture_output=True, check=False).returncode
                if code == 0:
                    break
                assert code == -9
                kills += 1
                optimised("import-v9", copy)
                assert [path for path in copy.rglob("*") if path.is_file()] == []
                assert optimised.row("b")["state"] == "completed"
                server.seen.clear()
                optimised.deliver({"id": "a", "file": "gone", "parts": parts})
                assert sorted(seen.body for seen in server.seen) == [b"bbbb", b"cc"], (call, number)
    assert kills >= 15
