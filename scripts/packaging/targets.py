"""The platforms that have packages, and how to start a binary of each on this machine."""

import atexit
import functools
import os
import platform
import shutil
import struct
import subprocess
import sys
import tempfile
import tomllib
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

REPOSITORY = Path(__file__).resolve().parents[2]
TOOLS = REPOSITORY / "target/tools/packaging" / ("Scripts" if sys.platform == "win32" else "bin")


@functools.cache
def crate() -> dict[str, Any]:
    return dict(tomllib.loads((REPOSITORY / "Cargo.toml").read_text("utf-8"))["package"])


@dataclass(frozen=True)
class Target:
    triple: str
    # As Node names them.
    os: str
    cpu: str
    # The oldest platforms, as uv names them, for which the wheel must be chosen.
    wheel_platforms: tuple[str, ...]

    @property
    def program(self) -> str:
        return "skillhold.exe" if self.os == "win32" else "skillhold"

    @property
    def npm_name(self) -> str:
        return f"@skillhold/{self.os}-{self.cpu}"

    @property
    def stem(self) -> str:
        return f"skillhold-{crate()['version']}-{self.triple}"

    @property
    def archive(self) -> str:
        return self.stem + (".zip" if self.os == "win32" else ".tar.gz")

    @property
    def is_native(self) -> bool:
        return (self.os, self.cpu) == (sys.platform, "arm64" if platform.machine() in ["arm64", "aarch64"] else "x64")


TARGETS = {
    target.triple: target
    for target in [
        Target("x86_64-unknown-linux-gnu", "linux", "x64", ("x86_64-manylinux2014", "x86_64-unknown-linux-musl")),
        Target("aarch64-unknown-linux-gnu", "linux", "arm64", ("aarch64-manylinux2014", "aarch64-unknown-linux-musl")),
        Target("x86_64-pc-windows-gnu", "win32", "x64", ("x86_64-pc-windows-msvc",)),
        Target("aarch64-apple-darwin", "darwin", "arm64", ("aarch64-apple-darwin",)),
        Target("x86_64-apple-darwin", "darwin", "x64", ("x86_64-apple-darwin",)),
    ]
}


def start_of(binary: Path) -> bytes:
    with binary.open("rb") as file:
        return file.read(4096)


def is_static_pie(binary: Path) -> bool:
    """Whether it is a position-independent ELF program that names no loader, and so can load no library."""
    et_dyn, pt_interp, start = 3, 3, start_of(binary)
    kind, table, size, count = struct.unpack_from("<16xH14xQ14xHH", start)
    segments = (struct.unpack_from("<I", start, table + size * number)[0] for number in range(count))
    return start.startswith(b"\x7fELF") and kind == et_dyn and pt_interp not in segments


@dataclass(frozen=True)
class Launch:
    command: list[str]
    env: dict[str, str] = field(default_factory=dict)

    @property
    def is_wine(self) -> bool:
        return "WINEPREFIX" in self.env


def launcher(binary: Path) -> Launch:
    """Starts a program directly if this machine can, and otherwise under qemu or Wine."""
    start, em_aarch64 = start_of(binary), b"\xb7\x00"
    if start.startswith(b"MZ") and sys.platform != "win32":
        return Launch(["wine", str(binary)], wine())
    if start.startswith(b"\x7fELF") and start[18:20] == em_aarch64 and platform.machine() != "aarch64":
        return Launch(["qemu-aarch64", str(binary)])
    return Launch([str(binary)])


@functools.cache
def wine() -> dict[str, str]:
    """The variables of a new Windows installation, which is removed at exit."""
    prefix = tempfile.mkdtemp(prefix="skillhold-wine-")
    # Without these overrides, Wine offers to download .NET and a browser, and adds to the desktop's menus.
    overrides = "mscoree,mshtml,winemenubuilder.exe="
    own = {"WINEPREFIX": prefix, "WINEDEBUG": "-all", "WINEDLLOVERRIDES": overrides, "LC_ALL": "C.UTF-8"}

    def run(*command: str) -> None:
        # Wine's services would hold a pipe open for as long as they run.
        quiet = subprocess.DEVNULL
        subprocess.run(command, env=os.environ | own, stdin=quiet, stdout=quiet, stderr=quiet, check=True)

    atexit.register(shutil.rmtree, prefix)
    run("wineserver", "--persistent")
    atexit.register(run, "wineserver", "--kill")
    run("wine", "wineboot", "--init")
    library = Path(prefix, "drive_c/windows/system32/bcryptprimitives.dll")
    if not library.exists():
        # Wine 8.0 lacks the library from which Rust takes random bytes. This one forwards to an older call.
        exports = Path(prefix, "random.def")
        exports.write_text("EXPORTS\nProcessPrng = advapi32.SystemFunction036\n")
        run("x86_64-w64-mingw32-gcc", "-shared", "-o", str(library), str(exports))
    return own
