"""check_lookups.py SOURCES DEX_OR_APK: fails unless R8 left all that the C++ and Kotlin in SOURCES look up by name.

The names are read from the calls that make the lookups. A lookup in a form that is not known here fails the check, so
none can be missed.
"""

import re
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple


class Lookup(NamedTuple):
    """A class, or one of its methods. Reflection gives only the start of a descriptor: the parameters."""

    owner: str
    method: str = ""
    descriptor: str = ""


# java::Scope makes the JNI calls, on behalf of the rest.
SCOPE_LOOKUP = re.compile(r"(?:\.|->|java::)(?:findClass|method|staticMethod|bind)\s*[(<]")
RAW_LOOKUP = re.compile(r"\b(?:FindClass|Get(?:Static)?(?:Method|Field)ID|RegisterNatives|Java_\w+)\b")
SCOPE_ITSELF = {
    "java.cpp": ["FindClass", "GetMethodID", "GetStaticMethodID", "RegisterNatives", "FindClass"],
}
FIND_CLASS = re.compile(r'(\w+) = scope\.findClass\(\s*"([^"]+)"\)')
METHOD = re.compile(r'scope\.(?:method|staticMethod)\(\s*(\w+),\s*"([^"]+)",\s*"([^"]+)"\)')
NATIVE_METHOD = re.compile(r'java::bind<\w+>\(\s*scope,\s*"([^"]+)",\s*"([^"]+)"\)')
# java::bind, which passes on its caller's names.
FORWARDING = "scope.bind(name, signature,"

REFLECTION = re.compile(r"\b(?:forName|loadClass|get(?:Declared)?(?:Method|Field|Constructor)s?)\(|kotlin\.reflect")
FOR_NAME = re.compile(r'Class\.forName\("([^"]+)"\)')
GET_METHOD = re.compile(r'\.getMethod\("([^"]+)"((?:,\s*\w+::class\.java)*)\)')


def require_all_read(file: Path, found: int, read: int) -> None:
    if found != read:
        sys.exit(f"{file} has {found} lookups, of which {Path(__file__).name} can read {read}")


def jni_lookups(file: Path) -> Iterator[Lookup]:
    text = re.sub(r"//.*", "", file.read_text()).replace(FORWARDING, "")
    if RAW_LOOKUP.findall(text) != SCOPE_ITSELF.get(file.name, []):
        sys.exit(f"{file} looks something up without java::Scope, or the Scope has a new way to")
    classes, methods, natives = FIND_CLASS.findall(text), METHOD.findall(text), NATIVE_METHOD.findall(text)
    owners = dict(classes)
    require_all_read(file, len(SCOPE_LOOKUP.findall(text)), len(owners) + len(methods) + len(natives))
    yield from (Lookup(owner) for owner in owners.values())
    yield from (Lookup(owners[variable], name, descriptor) for variable, name, descriptor in methods)
    yield from (Lookup("dev/outbox/Native", name, descriptor) for name, descriptor in natives)


def reflective_lookups(file: Path) -> Iterator[Lookup]:
    """A file may name one class, and methods of that class."""
    text = file.read_text()
    owners, methods = FOR_NAME.findall(text)[:1], GET_METHOD.findall(text)
    require_all_read(file, len(REFLECTION.findall(text)), len(owners) + len(methods) if owners else 0)
    imported = {path.rpartition(".")[2]: path for path in re.findall(r"^import (\S+)", text, re.MULTILINE)}
    for owner in (name.replace(".", "/") for name in owners):
        yield Lookup(owner)
        for name, parameters in methods:
            types = (imported.get(simple, f"java.lang.{simple}") for simple in re.findall(r"(\w+)::", parameters))
            yield Lookup(owner, name, "({})".format("".join(f"L{path.replace('.', '/')};" for path in types)))


def survivors(dex: Path) -> set[Lookup]:
    dump = subprocess.run(["dexdump", dex], check=True, capture_output=True).stdout.decode(errors="replace")
    left = {Lookup(owner) for owner in re.findall(r"Class descriptor +: 'L(.+);'", dump)}
    for owner, name, descriptor in re.findall(r"\(in L(.+);\)\n +name +: '(.+)'\n +type +: '(\(.+)'", dump):
        left |= {Lookup(owner, name, descriptor), Lookup(owner, name, descriptor[: descriptor.index(")") + 1])}
    return left


def main(sources: Path, dex: Path) -> None:
    wanted = {lookup for kind in ("*.cpp", "*.h") for file in sources.rglob(kind) for lookup in jni_lookups(file)}
    wanted |= {lookup for file in sources.rglob("*.kt") for lookup in reflective_lookups(file)}
    # The platform's own classes are not in the app.
    wanted = {lookup for lookup in wanted if not lookup.owner.startswith(("java/", "android/"))}
    if not wanted:
        sys.exit(f"{sources} has no lookups")
    if lost := sorted(wanted - survivors(dex)):
        sys.exit("\n  ".join([f"R8 removed or renamed {len(lost)} of {len(wanted)}:", *map(" ".join, lost)]))
    print(f"R8 kept all {len(wanted)} classes and methods that JNI or reflection looks up")


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
