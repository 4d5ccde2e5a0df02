"""Puts compiled binaries into wheels, npm packages and archives: package.py DIRECTORY TARGET=BINARY..."""

import gzip
import hashlib
import io
import json
import os
import shutil
import subprocess
import sys
import tarfile
import tempfile
import zipfile
from pathlib import Path
from typing import Any

import notices
from targets import REPOSITORY, TARGETS, TOOLS, Target, crate, is_static_pie, launcher

DOCUMENTS = ["README.md", "LICENSE-APACHE", "LICENSE-MIT"]
# maturin takes licences only from beside pyproject.toml.
NOTICES = REPOSITORY / notices.FILE
GENERATED = {
    "man": "share/man/man1/skillhold.1",
    "bash": "share/bash-completion/completions/skillhold",
    "zsh": "share/zsh/site-functions/_skillhold",
    "fish": "share/fish/vendor_completions.d/skillhold.fish",
    "powershell": "share/powershell/skillhold.ps1",
}
# Every file gets this date, so that the same binary gives the same archive.
EPOCH = 315532800


def wheel(target: Target, binary: Path, out: Path) -> None:
    if target.os != "linux":
        platform = [target.triple]
    elif is_static_pie(binary):
        # It needs no C library, so both tags are true. maturin gives both only under the name of a musl target.
        platform = [target.triple.replace("gnu", "musl"), "--compatibility", "manylinux_2_17", "musllinux_1_1"]
    else:
        platform = [target.triple, "--compatibility", "linux"]
    command = [str(TOOLS / "maturin"), "build", "--quiet", "--auditwheel=check", f"--out={out}", "--target", *platform]
    with tempfile.TemporaryDirectory() as scratch:
        # maturin moves the file that cargo names.
        prebuilt = shutil.copy(binary, Path(scratch, target.program))
        cargo = Path(__file__).with_name("prebuilt-cargo").resolve()
        env = {"CARGO": str(cargo), "PREBUILT": str(prebuilt), "SOURCE_DATE_EPOCH": str(EPOCH)}
        subprocess.run([*command, "--target-dir", scratch], cwd=REPOSITORY, env=os.environ | env, check=True)


def npm_pack(directory: Path, manifest: dict[str, Any], out: Path) -> None:
    from_crate = {key: crate()[key] for key in ["version", "description", "license"]}
    (directory / "package.json").write_text(json.dumps(manifest | from_crate, indent=2) + "\n")
    for name in DOCUMENTS:
        shutil.copy(REPOSITORY / name, directory)
    command = ["npm", "pack", "--silent", "--ignore-scripts", "--pack-destination", str(out)]
    subprocess.run(command, cwd=directory, stdout=subprocess.DEVNULL, check=True)


def npm_platform_package(target: Target, binary: Path, out: Path) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        Path(scratch, "bin").mkdir()
        shutil.copy(binary, Path(scratch, "bin", target.program))
        shutil.copy(NOTICES, scratch)
        manifest = {"name": target.npm_name, "os": [target.os], "cpu": [target.cpu], "preferUnplugged": True}
        npm_pack(Path(scratch), manifest, out)


def npm_main_package(out: Path) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        directory = Path(scratch, "npm")
        shutil.copytree(REPOSITORY / "packages/npm", directory, ignore=shutil.ignore_patterns("node_modules"))
        manifest = json.loads((directory / "package.json").read_text())
        for key in ["private", "scripts", "devDependencies"]:
            manifest.pop(key, None)
        manifest["files"] += DOCUMENTS
        manifest["keywords"] = crate()["keywords"]
        manifest["optionalDependencies"] = {target.npm_name: crate()["version"] for target in TARGETS.values()}
        npm_pack(directory, manifest, out)


def archive(target: Target, binary: Path, out: Path) -> None:
    files = {f"bin/{target.program}": binary.read_bytes()}
    files |= {f"share/doc/skillhold/{name}": (REPOSITORY / name).read_bytes() for name in [*DOCUMENTS, NOTICES.name]}
    launch = launcher(binary)
    for kind, path in GENERATED.items():
        files[path] = subprocess.check_output([*launch.command, "completions", kind], env=os.environ | launch.env)
    if target.os == "win32":
        with zipfile.ZipFile(out / target.archive, "w") as zipped:
            for path, content in sorted(files.items()):
                zipped.writestr(zipfile.ZipInfo(f"{target.stem}/{path}"), content, zipfile.ZIP_DEFLATED)
        return
    with gzip.GzipFile(out / target.archive, "wb", 6, mtime=EPOCH) as stream, tarfile.open(None, "w", stream) as tar:
        for path, content in sorted(files.items()):
            entry = tarfile.TarInfo(f"{target.stem}/{path}")
            entry.size, entry.mtime, entry.mode = len(content), EPOCH, 0o755 if path.startswith("bin/") else 0o644
            tar.addfile(entry, io.BytesIO(content))


def main(directory: str, *binaries: str) -> None:
    out = Path(directory).resolve()
    out.mkdir(parents=True)
    for argument in binaries:
        triple, binary = argument.split("=", 1)
        NOTICES.write_text(notices.notices(TARGETS[triple], Path(binary)), "utf-8")
        for package in [wheel, npm_platform_package, archive]:
            package(TARGETS[triple], Path(binary).resolve(), out)
        NOTICES.unlink()
    npm_main_package(out)
    sums = [f"{hashlib.sha256(file.read_bytes()).hexdigest()}  {file.name}\n" for file in sorted(out.iterdir())]
    (out / "SHA256SUMS").write_text("".join(sums))


if __name__ == "__main__":
    main(*sys.argv[1:])
