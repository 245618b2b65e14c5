"""Measures each line of docs/performance.md beside its baseline, and prints the table. Arguments choose lines."""

import json
import os
import shutil
import socket
import statistics
import subprocess
import sys
import time
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import hooks as react
import lab
import sharing
from lab import adding, calls, medians, outbox, output, posts, probe, scratch, seconds

# The work, Outbox's figure, the baseline's, the target, and how the two compare.
Row = tuple[str, str, str, str, str]
MANY = 20_000


def judged(figure: str, met: bool) -> str:
    return figure if met else f"{figure}: **missed**"


def at_least(ratio: float, target: float) -> tuple[str, str]:
    return f"≥ {target}×", judged(f"{ratio:.3g}×", ratio >= target)


def at_most(ratio: float, target: float) -> tuple[str, str]:
    return f"≤ {target}×", judged(f"{ratio:.3g}×", ratio <= target)


def in_32_mib(work: str, peak: float) -> Row:
    return work, f"{peak:.0f} MiB", "", "≤ 32 MiB", judged("met", peak <= 32)


def time_to_add(url: str, count: int) -> float:
    with scratch() as folder:
        return seconds(adding(folder, posts(url, count)))


def time_to_send(folder: Path) -> float:
    taken = seconds(outbox(folder, "run", "--until-idle"))
    assert not output(outbox(folder, "--json", "list", "--state", "queued,awaiting-auth,error"))
    return taken


def time_to_drain(url: str, count: int) -> float:
    with scratch() as folder:
        seconds(adding(folder, posts(url, count)))
        return time_to_send(folder)


def add(url: str) -> Iterator[Row]:
    ours, folders, inserts = medians(
        lambda: MANY / time_to_add(url, MANY),
        lambda: 1000 / probe("folders", 1000),
        lambda: MANY / probe("inserts", MANY),
    )
    work, rate = "Store 20,000 requests of 1 KiB with `add`", f"{ours:,.0f}/s"
    yield work, rate, f"a folder for each, with three flushes: {folders:,.0f}/s", *at_least(ours / folders, 30)
    yield "", rate, f"SQLite inserts, 1,000 to a flush: {inserts:,.0f}/s", *at_least(ours / inserts, 0.5)


def enqueue(_url: str) -> Iterator[Row]:
    ours, commit = medians(partial(probe, "enqueues", 1000), partial(probe, "commits", 1000))
    yield (
        "One awaited enqueue",
        f"{ours:.3f} ms",
        f"a flushed SQLite commit: {commit:.3f} ms",
        *at_most(ours / commit, 1.5),
    )
    with scratch() as folder:
        flushes = (
            calls(folder, [lab.ROOT / "build/probe", "enqueues", folder, "1000"])["flushes"] / 2000
        )  # With its warm-up.
    yield "", f"{flushes:.2f} flushes", "", "one", judged("met", round(flushes, 1) == 1)
    (gap,) = medians(lambda: 1000 * probe("first-byte", 200))
    yield (
        "From an enqueue's answer to the first byte at the server",
        f"{gap:.2f} ms",
        "",
        "< 2 ms",
        judged("met", gap < 2),
    )


def drain(url: str) -> Iterator[Row]:
    curl = [
        "curl",
        "--no-progress-meter",
        "-f",
        "--parallel",
        "--parallel-max",
        "4",
        "--json",
        json.dumps(lab.KIBIBYTE),
    ]
    ours, theirs = medians(
        lambda: MANY / time_to_drain(url, MANY), lambda: MANY / seconds([*curl, f"{url}/?[1-{MANY}]"])
    )
    work = "Drain 20,000 POSTs of 1 KiB, 4 at a time, with results journaled"
    yield (
        work,
        f"{ours:,.0f}/s",
        f"`curl --parallel`, which stores nothing: {theirs:,.0f}/s",
        *at_least(ours / theirs, 0.6),
    )


def node(url: str) -> Iterator[Row]:
    figures = json.loads(output(["node", lab.ROOT / "bench/node.mjs", url]))
    ours, theirs, mutates = (figures[name] for name in ("outboxPerSecond", "plainjobPerSecond", "mutatePerSecond"))
    baseline = f"plainjob with `fetch`, which does not flush: {theirs:,.0f}/s"
    yield "Enqueue, send and acknowledge from Node", f"{ours:,.0f}/s", baseline, *at_least(ours / theirs, 4)
    yield "10,000 `mutate()` calls at once", f"{mutates:,.0f}/s", "", "> 10,000/s", judged("met", mutates > 10_000)


def hooks(_url: str) -> Iterator[Row]:
    react.build()
    with react.paced_server() as server, scratch() as short, scratch() as long:
        react.fill(short, server, 5000)
        react.fill(long, server, 50_000)
        for host in react.HOSTS:
            bare = react.measure(host, "none", short, server)
            for work, screen, folder, target in (
                ("`useRequests()` over 5,000", "list", short, 20),
                ("`useSummary` over 5,000", "summary", short, 10),
                ("100 hooks by id among 5,000", "ids", short, 10),
                ("`{state: 'error', limit: 20}` among 50,000", "errors", long, 10),
            ):
                loads = [react.measure(host, screen, folder, server) for _ in range(3)]
                assert all(load.renders > 5 for load in loads), f"the screen did not follow the queue: {loads}"
                busy, stall, rate, _ = map(statistics.median, zip(*loads, strict=True))
                yield (
                    f"{work}, draining at {rate:.0f}/s, on {host}",
                    f"{busy:.1f}% busy, longest stall {stall:.0f} ms",
                    f"with no hook: {bare.percent:.1f}%, {bare.stall_ms:.0f} ms",
                    f"< {target}%, ≤ 50 ms",
                    judged("met", busy < target and stall <= 50),
                )


def upload(_url: str) -> Iterator[Row]:
    with scratch() as folder, lab.sink() as url:
        file = folder / "file"
        with file.open("wb") as out:
            out.writelines([os.urandom(1 << 20)] * 1024)
        os.sync()

        def stored() -> Path:
            request = {"url": f"{url}/files/f", "method": "PUT", "file": str(file), "fileMode": "reference"}
            seconds(adding(folder, [request]))
            return folder

        curl: lab.Command = ["curl", "-sf", "-T", file, f"{url}/files/f"]
        ours, theirs = medians(lambda: 1024 / time_to_send(stored()), lambda: 1024 / seconds(curl), rounds=21)
        peak = lab.mebibytes(folder, outbox(stored(), "run", "--until-idle"))
    yield (
        "Upload 1 GiB by `reference`",
        f"{ours:,.0f} MiB/s",
        f"`curl -T`: {theirs:,.0f} MiB/s",
        *at_least(ours / theirs, 1),
    )
    yield in_32_mib("", peak)


def download(url: str) -> Iterator[Row]:
    with scratch() as folder:
        file = folder / "file"
        with file.open("wb") as out:
            out.writelines([os.urandom(1 << 20)] * 1024)
        seconds(["curl", "-sf", "-T", file, f"{url}/files/f"])

        def remove_file() -> None:
            file.unlink()
            os.sync()

        def by_outbox() -> float:
            remove_file()
            seconds(adding(folder, [{"url": f"{url}/files/f", "saveTo": str(file)}]))
            return 1024 / time_to_send(folder)

        def by_curl() -> float:
            remove_file()
            return 1024 / (seconds(["curl", "-sf", "-o", file, f"{url}/files/f"]) + seconds(["sync", file]))

        ours, theirs = medians(by_outbox, by_curl)
    baseline = f"`curl -o`, then a flush: {theirs:,.0f} MiB/s"
    yield "Download 1 GiB", f"{ours:,.0f} MiB/s", baseline, *at_least(ours / theirs, 0.9)


def milliseconds_to_first_byte(folder: Path, listener: socket.socket) -> float:
    started = time.perf_counter()
    with subprocess.Popen(outbox(folder, "run", "--concurrency", "1")) as worker, listener.accept()[0] as connection:
        connection.recv(1)
        taken = time.perf_counter() - started
        worker.kill()
    return 1000 * taken


def start(url: str) -> Iterator[Row]:
    with scratch() as long, scratch() as short, scratch() as lane, socket.create_server(("127.0.0.1", 0)) as listener:
        silent = f"http://127.0.0.1:{listener.getsockname()[1]}/"
        seconds(adding(long, posts(silent, 100_000)))
        seconds(adding(short, posts(silent, 100)))
        seconds(outbox(lane, "pause", "--key", "head"))
        behind = [post | {"lane": "held"} for post in posts(url, 100_000)]
        seconds(adding(lane, [behind[0] | {"key": "head"}, *behind, *posts(silent, 100)]))
        many, few, held = medians(
            *(partial(milliseconds_to_first_byte, each, listener) for each in (long, short, lane))
        )
    yield (
        "Start with 100,000 waiting, to the first byte",
        f"{many:.1f} ms",
        f"with 100: {few:.1f} ms",
        *at_most(many / few, 2),
    )
    yield "The same behind 100,000 in a held lane", f"{held:.1f} ms", f"with 100: {few:.1f} ms", *at_most(held / few, 2)
    with scratch() as folder:
        seconds(adding(folder, posts(url, 100_000)))
        yield in_32_mib("Drain 100,000", lab.mebibytes(folder, outbox(folder, "run", "--until-idle")))


def upgrade(_url: str) -> Iterator[Row]:
    def whole() -> float:
        with lab.released_queue() as folder:
            return 1000 * seconds(outbox(folder, "diagnostics", "--json"))

    def held() -> float:
        with lab.released_queue() as folder:
            return 1000 * float(output([lab.ROOT / "build/probe", "opening", folder / "queue", "1"]))

    taken, waited = medians(whole, held)
    yield (
        "Upgrade 100,000 requests from format 1",
        f"{taken:.0f} ms, of which the caller waits {waited:.1f} ms",
        "",
        "",
        "",
    )
    with lab.released_queue() as folder:
        yield in_32_mib("", lab.mebibytes(folder, outbox(folder, "diagnostics", "--json")))


def scale(url: str) -> Iterator[Row]:
    def requests(count: int) -> float:
        return time_to_add(url, count) + time_to_drain(url, count)

    def parts(count: int) -> float:
        with scratch() as folder:
            (folder / "file").write_bytes(bytes(1024 * count))
            ranges = [{"url": url, "range": {"start": 1024 * n, "end": 1024 * (n + 1)}} for n in range(count)]
            taken = seconds(adding(folder, [{"file": str(folder / "file"), "parts": ranges}]))
            return taken + time_to_send(folder)

    def results(count: int) -> float:
        with scratch() as folder:
            seconds(adding(folder, posts(url, count)))
            seconds(outbox(folder, "run", "--until-idle"))
            return seconds(outbox(folder, "--json", "results", "--ack"))

    for work, measure, count in (
        ("Store and send {:,} requests", requests, 5000),
        ("Store and send {:,} parts", parts, 1000),
        ("Read and acknowledge {:,} results", results, 5000),
    ):
        large, small = medians(partial(measure, 10 * count), partial(measure, count))
        yield work.format(10 * count), f"{large:.2f} s", f"{count:,}: {small:.2f} s", *at_most(large / small, 12)


def login(_url: str) -> Iterator[Row]:
    many, few = medians(lambda: 1000 * probe("login", 100_000), lambda: 1000 * probe("login", 100))
    yield "`setCredential` with 100,000 waiting", f"{many:.2f} ms", f"with 100: {few:.2f} ms", *at_most(many / few, 2)


def views(_url: str) -> Iterator[Row]:
    for work, name in (
        ("`getSummary()`", "summary"),
        ("`getSummary({group})`", "summary-of-group"),
        ("A page of 50 rows by group", "page-of-group"),
        ("A page of 50 rows by key", "page-of-key"),
        ("A page of 50 rows by state", "page-of-state"),
    ):
        many, few = medians(partial(probe, name, 100_000), partial(probe, name, 100))
        yield (
            f"{work}, among 100,000",
            f"{1e6 * many:.0f} µs",
            f"among 100: {1e6 * few:.0f} µs",
            *at_most(many / few, 2),
        )


def workflow_costs(url: str, count: int, is_chain: bool) -> list[tuple[float, float]]:
    """To store, to send and to cancel. Each request takes a value from the one before it, or from the first."""

    def request(number: int) -> dict[str, object]:
        source = {"{id}": {"from": f"r{number - 1 if is_chain else 0}", "json": "/id"}}
        first: dict[str, object] = {"id": f"r{number}", "data": lab.KIBIBYTE, "url": f"{url}/created"}
        return first | {"url": f"{url}/created/{{id}}", "inputs": source} if number else first

    with scratch() as folder, scratch() as twin:
        stored = lab.cost_of(folder, adding(folder, map(request, range(count))))
        shutil.copytree(folder / "queue", twin / "queue")
        os.sync()
        sent = lab.cost_of(folder, outbox(folder, "run", "--until-idle"))
        cancelled = lab.cost_of(twin, outbox(twin, "cancel", "r0"))
        for each, state in ((folder, "completed"), (twin, "cancelled")):
            assert output(outbox(each, "--json", "list", "--state", state)).count("\n") == count
    return [stored, sent, cancelled]


def workflows(url: str) -> Iterator[Row]:
    for shape, is_chain in (("chain", True), ("fan-out", False)):
        rounds = [[workflow_costs(url, count, is_chain) for count in (50_000, 5000)] for _ in range(lab.ROUNDS)]
        for step, verb in enumerate(("Store", "Send", "Cancel")):
            large, small = (statistics.median(costs[step][0] for costs in size) for size in zip(*rounds, strict=True))
            yield f"{verb} a {shape} of 50,000", f"{large:.2f} s", f"5,000: {small:.2f} s", *at_most(large / small, 12)
        yield in_32_mib("The most memory of the three", max(peak for costs, _ in rounds for _, peak in costs))


def down(_url: str) -> Iterator[Row]:
    def first_minute(_round: int) -> Counter[str]:
        with scratch() as folder:
            seconds(adding(folder, posts(f"http://127.0.0.1:{lab.free_port()}/", 10_000)))
            return calls(folder, outbox(folder, "run", "--for", "60s"))

    with ThreadPoolExecutor(lab.ROUNDS) as pool:
        rounds = list(pool.map(first_minute, range(lab.ROUNDS)))
    connections, writes = (statistics.median(each[name] for each in rounds) for name in ("connections", "writes"))
    work = "10,000 requests for an origin that is down, in the first minute"
    yield work, f"{connections} connections", "", "≤ 20", judged("met", connections <= 20)
    yield "", f"{writes} writes in all", "", "none for each request", judged("met", writes < 1000)


def outage(_url: str) -> Iterator[Row]:
    def sent(status: int) -> int:
        with scratch() as folder, sharing.server() as server:
            seconds(adding(folder, [{"url": f"{server.url}/{status}", "data": "x" * 10_000}] * 2000))
            seconds(outbox(folder, "run", "--for", "20s"))
            return server.requests.total()

    targets = {503: 100, 429: 100, 500: 2200}
    with ThreadPoolExecutor(len(targets)) as pool:
        counts = list(pool.map(sent, targets))
    for (status, most), count in zip(targets.items(), counts, strict=True):
        work = f"2,000 requests to a server that answers {status}, for 20 s"
        yield work, f"{count:,} sent", "", f"≤ {most:,}", judged("met", count <= most)


def time_behind(bad_path: str, bad: int, good: int, same_origin: bool) -> float:
    """From their enqueue, with the bad ones under way, until the server has the last good request."""
    with scratch() as folder, sharing.server() as failing, sharing.server() as other:
        healthy = failing if same_origin else other
        seconds(adding(folder, posts(failing.url + bad_path, bad)))
        add_good = adding(folder, posts(f"{healthy.url}/200", good))
        with subprocess.Popen(outbox(folder, "run")) as worker:
            while bad and not failing.requests:
                time.sleep(0.001)
            started = time.perf_counter()
            seconds(add_good)
            while healthy.requests["/200"] < good:
                time.sleep(0.01)
            worker.kill()
        return healthy.last_at["/200"] - started


def fairness(_url: str) -> Iterator[Row]:
    for work, path, bad, good, same_origin, most in (
        ("20 requests behind 200 to a silent origin", "/silent", 200, 20, False, 3),
        ("20 requests behind 200 to an origin that answers 503 after 200 ms", "/503/200", 200, 20, False, 3),
        ("200 requests behind 50 that always get 500, on one origin", "/500", 50, 200, True, 30),
        ("200 requests behind 50 that always get 503, on one origin", "/503", 50, 200, True, 30),
    ):
        behind, alone = medians(*(partial(time_behind, path, count, good, same_origin) for count in (bad, 0)))
        yield work, f"{behind:.2f} s", f"behind none: {alone:.2f} s", f"≤ {most} s", judged("met", behind <= most)


def connections(_url: str) -> Iterator[Row]:
    with scratch() as folder, sharing.server() as ours, sharing.server() as theirs:
        seconds(adding(folder, posts(f"{ours.url}/200/20", 800)))
        seconds(outbox(folder, "run", "--until-idle", "--concurrency", "64"))
        parallel = ["--parallel", "--parallel-immediate", "--parallel-max", "64"]
        seconds(["curl", "--no-progress-meter", *parallel, "-d", "x", *[f"{theirs.url}/200/20"] * 800])
    work, baseline = "Connections for 800 requests, 64 at a time", f"`curl --parallel`: {theirs.connections}"
    yield work, str(ours.connections), baseline, "≤ 70", judged("met", ours.connections <= 70)


def activity(pid: int) -> tuple[int, int]:
    """How often the process's threads have gone to sleep, and how many writes it has made."""

    def total(path: Path, field: str) -> int:
        return sum(int(line.split()[1]) for line in path.read_text().splitlines() if line.startswith(field))

    threads = Path(f"/proc/{pid}/task").iterdir()
    return sum(total(thread / "status", "voluntary_ctxt") for thread in threads), total(
        Path(f"/proc/{pid}/io"), "syscw"
    )


def idle(url: str) -> Iterator[Row]:
    waiting = {"url": f"{url}/busy", "retry": {"backoff": {"baseMs": 3_600_000}}}
    for work, request in (("Idle for 30 s", {"url": url}), ("Waiting out a retry for 30 s", waiting)):
        with scratch() as folder:
            seconds(adding(folder, [request]))
            with subprocess.Popen(outbox(folder, "run")) as worker:
                time.sleep(2)
                before = activity(worker.pid)
                time.sleep(30)
                wakes, writes = (now - then for now, then in zip(activity(worker.pid), before, strict=True))
                worker.terminate()
        yield work, f"{wakes} wake-ups, {writes} writes", "", "none", judged("met", wakes + writes == 0)


def cost(url: str) -> Iterator[Row]:
    def row(work: str, counted: Counter[str], count: int) -> Row:
        return work, f"{counted['bytes'] / count / 1024:.1f} KiB, {counted['flushes'] / count:.2g} flushes", "", "", ""

    with scratch() as folder:
        steps = (
            adding(folder, posts(url, MANY)),
            outbox(folder, "run", "--until-idle"),
            outbox(folder, "results", "--ack"),
        )
        counted = sum((calls(folder, step) for step in steps), Counter[str]())
    yield row("Written for each request of 1 KiB, from `add` to `ack`, among 20,000", counted, MANY)
    with scratch() as folder:
        counted = calls(folder, [lab.ROOT / "build/probe", "one-by-one", folder, "200"])
    work, figure, *_ = row("The same, one request at a time", counted, 200)
    yield work, figure, "", "≤ 32 KiB", judged("met", counted["bytes"] / 200 <= 32 << 10)


def size(_url: str) -> Iterator[Row]:
    with scratch() as folder:
        compiler: lab.Command = ["aarch64-linux-gnu-g++", "-std=c++20", "-O2", "-w", "-fPIC", "-shared", "-s"]
        includes = ["-I", lab.ROOT / "core", "-I", lab.ROOT / "core/include", "-idirafter", "/usr/include"]
        sources = sorted((lab.ROOT / "build/core").rglob("unity_*.cxx"))
        output([*compiler, "-fvisibility=hidden", *map(str, includes), *sources, "-o", folder / "core.so"])
        kibibytes = (folder / "core.so").stat().st_size >> 10
    yield "The core for aarch64, stripped, without SQLite", f"{kibibytes} KiB", "", "", ""


LINES: dict[str, Callable[[str], Iterator[Row]]] = {
    line.__name__: line
    for line in (
        add,
        enqueue,
        drain,
        node,
        hooks,
        upload,
        download,
        start,
        upgrade,
        scale,
        login,
        views,
        workflows,
        down,
        outage,
        fairness,
        connections,
        idle,
        cost,
        size,
    )
}

if __name__ == "__main__":
    if unknown := set(sys.argv[1:]) - set(LINES):
        sys.exit(f"There is no line {unknown.pop()!r}. The lines are: {' '.join(LINES)}")
    print("| Work | Outbox | Baseline | Target | Result |\n|---|---|---|---|---|")
    with lab.nginx() as origin:
        for name in sys.argv[1:] or LINES:
            for cells in LINES[name](origin):
                print(f"| {' | '.join(cells)} |", flush=True)
