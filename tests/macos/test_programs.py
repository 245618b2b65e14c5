"""What scripts/suites/macos has linked."""

import subprocess

import pytest
from driver import ROOT


@pytest.mark.parametrize(
    ("path", "kind"),
    [
        ("build/macos/outbox/outbox", "executable"),
        ("build/macos/outbox/core_tests", "executable"),
        ("build/macos/outbox/curl_conformance", "executable"),
        ("build/node/darwin-x64.node", "dynamically linked shared library"),
    ],
)
def test_it_is_for_macos(path, kind):
    assert subprocess.check_output(["file", "--brief", ROOT / path], text=True).startswith(
        f"Mach-O 64-bit x86_64 {kind}"
    )
