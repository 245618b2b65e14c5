import random

import pytest


@pytest.fixture
def video(tmp_path):
    """Makes a file of so many MiB in which no two stretches are alike."""

    def make(mebibytes):
        generator = random.Random(mebibytes)
        path = tmp_path / "video.mp4"
        with path.open("wb") as out:
            for _ in range(mebibytes):
                out.write(generator.randbytes(1 << 20))
        return path

    yield make
    (tmp_path / "video.mp4").unlink(missing_ok=True)
