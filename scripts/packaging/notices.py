"""The licences of the code that a binary holds besides ours. Most of them ask to be passed on with it."""

import json
import re
import subprocess
from collections import defaultdict
from pathlib import Path

from targets import REPOSITORY, Target, is_static_pie

FILE = "LICENSE-THIRD-PARTY"
IS_LICENCE = re.compile(r"(?i)licen[cs]e|copying|copyright|notice|unlicense")
# As Debian and Ubuntu install them.
GLIBC = [Path("/usr/share/doc/libc6/copyright"), Path("/usr/share/common-licenses/LGPL-2.1")]
MINGW = [Path("/usr/share/doc/mingw-w64-common/copyright")]


def cargo(*arguments: str) -> str:
    return subprocess.check_output(["cargo", *arguments, "--locked", "--quiet"], cwd=REPOSITORY, encoding="utf-8")


def notices(target: Target, binary: Path) -> str:
    """Each part with its licence's name, then each distinct text with the parts that have it."""
    tree = cargo("tree", "--edges=normal,no-proc-macro", "--prefix=none", "--target", target.triple)
    linked = {tuple(line.split()[:2]) for line in tree.splitlines()[1:]}
    parts: list[tuple[str, str, list[Path]]] = [("The Rust standard library", "MIT OR Apache-2.0", [])]
    for crate in json.loads(cargo("metadata", "--format-version=1", "--filter-platform", target.triple))["packages"]:
        if (crate["name"], f"v{crate['version']}") in linked:
            directory = Path(crate["manifest_path"]).parent
            files = sorted(file for file in directory.iterdir() if IS_LICENCE.match(file.name))
            parts.append((f"{crate['name']} {crate['version']}", crate["license"] or "see its text", files))
    if is_static_pie(binary):
        parts.append(("The GNU C Library", "LGPL-2.1-or-later; to link another, build skillhold from source", GLIBC))
    if target.triple.endswith("windows-gnu"):
        parts.append(("The MinGW-w64 runtime", "see its text", MINGW))
    texts = defaultdict(list)
    for name, _, files in parts:
        for file in filter(Path.is_file, files):
            texts[file.read_text("utf-8", "replace").strip()].append(name)
    index = "".join(f"{name}: {licence}\n" for name, licence, _ in parts)
    sections = (f"\n{'=' * 80}\n{', '.join(names)}\n\n{text}\n" for text, names in texts.items())
    return f"The skillhold binary for {target.triple} includes:\n\n{index}{''.join(sections)}"
