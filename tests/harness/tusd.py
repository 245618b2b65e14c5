"""A real tusd on loopback, behind a Relay. `need_tusd` in scripts/lib.sh builds it."""

import json
import subprocess

from driver import ROOT
from relay import Relay


class Tusd:
    def __init__(self, folder):
        self.folder = folder
        folder.mkdir()
        self._process = subprocess.Popen(
            [ROOT / "build/tools/tusd", folder], stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
        )
        self.relay = Relay(int(self._process.stdout.readline()))
        self.url = self.relay.origin + "/files/"

    def upload(self):
        """The file of the only upload, and tusd's record of it."""
        (info,) = self.folder.glob("*.info")
        return info.with_suffix(""), json.loads(info.read_text())

    def forget(self):
        for path in self.folder.iterdir():
            path.unlink(missing_ok=True)

    def stop(self):
        self.relay.stop()
        with self._process:
            self._process.kill()
