"""The real command, while libfaketime sets its wall clock."""

import subprocess
import time

from driver import until
from loopback import reply


def with_clock(outbox, setting):
    """From now on the commands see this time. Gives the file that holds it."""
    library = subprocess.check_output(["faketime", "-m", "now", "printenv", "LD_PRELOAD"], text=True).strip()
    clock = outbox.folder / "clock"
    clock.write_text(setting)
    outbox.env |= {"LD_PRELOAD": library, "FAKETIME_TIMESTAMP_FILE": str(clock)}
    outbox.env |= {"FAKETIME_NO_CACHE": "1", "FAKETIME_DONT_FAKE_MONOTONIC": "1"}
    return clock


def test_neither_a_clock_in_1970_nor_one_a_month_ahead_expires_anything(optimised, server):
    clock = with_clock(optimised, "@1970-01-02 00:00:00")
    optimised.add({"id": "a", "url": server.url()})
    assert optimised.row("a")["updatedAt"] < 200_000_000
    for setting in ("+0", "+30d", "+0"):
        clock.write_text(setting)
        assert optimised.row("a")["state"] == "queued"
    optimised.drain()
    assert optimised.result()["kind"] == "completed"


def test_a_worker_that_sleeps_while_the_clock_is_set_back_wakes_on_time(optimised, server):
    clock = with_clock(optimised, "+0")
    server.script("/", reply(503, headers={"Retry-After": "3"}))
    optimised.add({"id": "a", "url": server.url("/")})
    worker = optimised.worker("--until-idle")
    until(lambda: "nextAttemptAt" in optimised.row("a"))
    later = clock.with_name("later")
    later.write_text("-1d")
    later.replace(clock)
    assert worker.wait(60) == 0
    assert optimised.result()["at"] / 1000 < time.time() - 80_000
