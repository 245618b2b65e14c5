"""minimal_sdk.py FOLDER ANDROID_ALL_JAR API_LEVEL BUILD_TOOLS_VERSION

Makes the least that the Android Gradle Plugin takes for an SDK. The plugin fetches aapt2, R8 and lint from Maven, so
all it reads here is the platform's classes and resources. Robolectric's jar has those, but for java.*.
"""

import os
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path
from zipfile import ZipFile

Entry = tuple[str, bytes]

# What Android's own android.jar has. The rest is the system's inner code.
PLATFORM = re.compile(
    r"(android|dalvik|javax|org/(apache/http|json|w3c|xml|xmlpull))/.*\.class|resources\.arsc|AndroidManifest\.xml"
)
# The plugin gives java.* to jlink, which makes these itself and refuses to find them there.
MADE_BY_JLINK = re.compile(r"\$(Species_|Holder\.)")
# The plugin wants to see these, and runs none of them.
BUILD_TOOLS = ["aapt", "aapt2", "aidl", "dexdump", "split-select", "zipalign", "llvm-rs-cc", "bcc_compat", "lld"]


def java_classes() -> dict[str, bytes]:
    java_home = Path(os.environ["JAVA_HOME"])
    with tempfile.TemporaryDirectory() as folder:
        only = "--include=regex:/java.(base|logging)/javax?/.*"
        subprocess.run(
            [java_home / "bin/jimage", "extract", only, "--dir", folder, java_home / "lib/modules"], check=True
        )
        files = (file for file in Path(folder).rglob("*.class") if not MADE_BY_JLINK.search(file.name))
        return {"/".join(file.relative_to(folder).parts[1:]): file.read_bytes() for file in files}


def platform_entries(android_all: Path) -> Iterator[Entry]:
    with ZipFile(android_all) as jar:
        yield from ((name, jar.read(name)) for name in jar.namelist() if PLATFORM.fullmatch(name))


def write_jar(path: Path, entries: Iterable[Entry]) -> None:
    with ZipFile(path, "w") as jar:
        for name, content in entries:
            jar.writestr(name, content)


def make_platform(folder: Path, android_all: Path, level: str, java: dict[str, bytes]) -> None:
    folder.mkdir(parents=True)
    write_jar(folder / "android.jar", (dict(platform_entries(android_all)) | java).items())
    write_jar(folder / "core-for-system-modules.jar", java.items())
    (folder / "framework.aidl").touch()
    (folder / "build.prop").write_text(f"ro.build.version.sdk={level}\nro.build.version.codename=REL\n")
    (folder / "source.properties").write_text(f"Pkg.Revision=1\nAndroidVersion.ApiLevel={level}\n")


def make_build_tools(folder: Path, java: dict[str, bytes]) -> None:
    folder.mkdir(parents=True)
    for tool in BUILD_TOOLS:
        (folder / tool).touch()
    factory = "java/lang/invoke/LambdaMetafactory.class"
    write_jar(folder / "core-lambda-stubs.jar", [(factory, java[factory])])
    (folder / "source.properties").write_text(f"Pkg.Revision={folder.name}\n")


if __name__ == "__main__":
    sdk, android_all, level, build_tools = sys.argv[1:]
    classes = java_classes()
    make_platform(Path(sdk, f"platforms/android-{level}"), Path(android_all), level, classes)
    make_build_tools(Path(sdk, "build-tools", build_tools), classes)
