"""Installs each package in a clean place and runs the main job: check_packages.py DIRECTORY TARGET...

The installers get the packages from an index and a registry on loopback, and have to pick the right one.
"""

import hashlib
import json
import os
import re
import shutil
import subprocess
import sys
import tarfile
import tempfile
from collections.abc import Callable
from pathlib import Path
from urllib.parse import unquote, urljoin, urlsplit

from machine import SKILLS, VERSION_1, Machine, expect, git_over_http, serving
from main_job import main_job
from targets import REPOSITORY, TARGETS, TOOLS, Launch, Target, crate, is_static_pie, launcher

VERSION = crate()["version"]
PYTHON_CLIENT = """
from skillhold import Skillhold
with Skillhold("client/project") as skills: print(skills.show("beta").text)
"""
NODE_CLIENT = """
import { Skillhold } from "skillhold";
const skills = new Skillhold({ project: "client/project" });
console.log((await skills.show("beta")).text);
await skills.close();
"""


class Installer:
    """Runs installers in `place`, with no cache and no settings but the server at `address`."""

    def __init__(self, place: Path, address: str) -> None:
        place.mkdir()
        self.place, self.index = place, f"{address}/simple/"
        self.env = {name: value for name, value in os.environ.items() if not re.match("(?i)pip_|uv_|npm_", name)} | {
            "NO_PROXY": "127.0.0.1",
            "PIP_CONFIG_FILE": os.devnull,
            "PIP_DISABLE_PIP_VERSION_CHECK": "1",
            "PIP_NO_CACHE_DIR": "1",
            "PIP_INDEX_URL": self.index,
            "UV_NO_CONFIG": "1",
            "UV_CACHE_DIR": str(place / "uv-cache"),
            "UV_TOOL_DIR": str(place / "uv-tools"),
            "UV_DEFAULT_INDEX": self.index,
            "UV_PYTHON": sys.executable,
            "npm_config_userconfig": str(place / "npmrc"),
            "npm_config_cache": str(place / "npm-cache"),
            "npm_config_update_notifier": "false",
            "npm_config_audit": "false",
            "npm_config_registry": f"{address}/npm/",
        }

    def run(self, program: str | Path, *arguments: str | Path) -> str:
        command = [shutil.which(program) or program, *arguments]
        return subprocess.check_output(command, cwd=self.place, env=self.env, text=True).strip()

    def read_with_client(self, binary: Path, *command: str | Path) -> None:
        """The client has to find the binary that was installed with it."""
        machine = Machine(Launch([str(binary)]), self.place / "client")
        machine.publish(VERSION_1)
        machine.run("add", "../upstream", "--agent", "none")
        self.env = machine.env
        expect(self.run(*command).endswith("# Beta"), True)


def registries(dist: Path) -> Callable[[str, bytes], tuple[str, bytes] | None]:
    files = {file.name: file for directory in [dist, TOOLS.parent / "wheels"] for file in directory.iterdir()}
    manifests = {}
    for file in dist.glob("*.tgz"):
        with tarfile.open(file) as tar:
            manifest = json.load(tar.extractfile("package/package.json") or sys.exit(f"{file} has no manifest"))
        expect(manifest.get("scripts"), None)
        manifests[manifest["name"]] = manifest, file.name

    def answer(url: str, _: bytes) -> tuple[str, bytes] | None:
        kind, _slash, name = unquote(urlsplit(url).path).strip("/").partition("/")
        if kind == "simple":
            wheels = [own for own in files if own.startswith(f"{name}-") and own.endswith(".whl")]
            return "text/html", "".join(f'<a href="/files/{own}">{own}</a>\n' for own in wheels).encode()
        if kind == "npm" and name in manifests:
            manifest, file = manifests[name]
            versions = {VERSION: manifest | {"dist": {"tarball": urljoin(url, f"/files/{file}")}}}
            return "application/json", json.dumps(
                {"name": name, "dist-tags": {"latest": VERSION}, "versions": versions}
            ).encode()
        return ("application/octet-stream", files[name].read_bytes()) if kind == "files" and name in files else None

    return answer


def check_notices(place: Path) -> None:
    (file,) = place.rglob("LICENSE-THIRD-PARTY")
    expect(all(part in file.read_text("utf-8") for part in ["\nblake3 ", "Apache License"]), True)


def check_archive(target: Target, dist: Path, place: Path) -> Path:
    shutil.unpack_archive(dist / target.archive, place)
    top = place / target.stem
    expect(".TH skillhold" in (top / "share/man/man1/skillhold.1").read_text("utf-8"), True)
    expect("SKILLHOLD_COMPLETE" in (top / "share/bash-completion/completions/skillhold").read_text("utf-8"), True)
    check_notices(top)
    binary = top / "bin" / target.program
    main_job(launcher(binary))
    return binary


def check_wheel(target: Target, installer: Installer, binary: Path) -> None:
    for platform in target.wheel_platforms if target.os != "linux" or is_static_pie(binary) else [None]:
        place = installer.place / (platform or "here")
        choice = ["--python-platform", platform] if platform else []
        installer.run(TOOLS / "uv", "pip", "install", "--quiet", "--target", place, *choice, f"skillhold=={VERSION}")
        installed = next(file for file in place.glob(f"*/{target.program}") if file.is_file())
        expect(installed.read_bytes() == binary.read_bytes(), True)
        expect((place / "skillhold/py.typed").exists(), True)
        check_notices(place)
    if not target.is_native:
        main_job(launcher(installed))
        return
    expect(installer.run(TOOLS / "uvx", "--quiet", f"skillhold@{VERSION}", "--version"), f"skillhold {VERSION}")
    installer.run(sys.executable, "-m", "venv", "venv")
    scripts = installer.place / "venv" / TOOLS.name
    installer.run(scripts / "pip", "install", "--quiet", f"skillhold=={VERSION}")
    main_job(launcher(scripts / target.program))
    installer.read_with_client(binary, scripts / "python", "-c", PYTHON_CLIENT)


def check_npm(target: Target, installer: Installer, binary: Path) -> None:
    if target.is_native:
        expect(installer.run("npx", "--yes", f"skillhold@{VERSION}", "--version"), f"skillhold {VERSION}")
    (installer.place / "package.json").write_text("{}")
    installer.run("npm", "install", "--ignore-scripts", "--os", target.os, "--cpu", target.cpu, f"skillhold@{VERSION}")
    modules = installer.place / "node_modules"
    expect(list((modules / "@skillhold").iterdir()), [modules / target.npm_name])
    check_notices(modules)
    installed = modules / target.npm_name / "bin" / target.program
    expect(installed.read_bytes() == binary.read_bytes(), True)
    if not target.is_native:
        main_job(launcher(installed))
        return
    main_job(Launch([shutil.which(modules / ".bin/skillhold") or str(modules / ".bin/skillhold.cmd")]))
    installer.read_with_client(binary, "node", "--input-type=module", "--eval", NODE_CLIENT)


def check_recipes(installer: Installer, binary: Path) -> None:
    """The action's `version` input, and the hooks that pre-commit installs."""
    github_path = installer.place / "path"
    installer.env |= {
        "BINARY": "",
        "VERSION": VERSION,
        "RUNNER_TEMP": str(installer.place),
        "GITHUB_PATH": str(github_path),
    }
    # A pull request must not be able to stand in for pip.
    (installer.place / "pip.py").write_text("raise SystemExit(9)\n")
    installer.run(REPOSITORY / "recipes/action/install")
    expect(Path(github_path.read_text().strip(), "skillhold").read_bytes() == binary.read_bytes(), True)

    machine = Machine(Launch([str(binary)]), installer.place / "machine")
    machine.publish(VERSION_1)
    machine.git("init", "--quiet")
    machine.run("add", "../upstream", "--agent", "codex")
    config = (REPOSITORY / "recipes/pre-commit-package.yaml").read_text()
    machine.write(".pre-commit-config.yaml", config.replace("PLACEHOLDER-INDEX", installer.index))
    machine.git("add", "--all")
    env = installer.env | {"SKILLHOLD_STORE": machine.env["SKILLHOLD_STORE"], "HOME": machine.env["HOME"]}
    env |= {"PRE_COMMIT_HOME": str(installer.place / "pre-commit")}
    hooks = Machine(Launch([str(TOOLS / "pre-commit")], env), installer.place / "hooks")
    hooks.run("run", "--all-files", cwd=machine.project)
    shutil.rmtree(machine.project / SKILLS / "alpha")
    expect(b"alpha is missing" in hooks.run("run", "--all-files", code=1, cwd=machine.project).stdout, True)
    hooks.run("run", "--all-files", "--hook-stage", "post-merge", cwd=machine.project, code=1)
    machine.run("verify")


def check_alone(binary: Path, place: Path) -> None:
    """The static binary must work with nothing else on the machine: no libraries, no /dev, no /proc and no git."""
    command = ["unshare", "--map-root-user", f"--root={place}", "--wd=/project", "/skillhold"]
    machine = Machine(Launch(command, {"HOME": "/home", "SKILLHOLD_STORE": "/store"}), place)
    shutil.copy(binary, place)
    machine.publish(VERSION_1)
    # It must not try to load a module of the machine's glibc.
    machine.write("../etc/nsswitch.conf", "hosts: module\n")
    machine.write("../etc/hosts", "127.0.0.1 localhost\n")
    with serving(git_over_http(machine)) as address:
        machine.env["NO_PROXY"] = "localhost"
        machine.run("add", f"{address.replace('127.0.0.1', 'localhost')}/upstream.git", "--agent", "codex")
    machine.run("search", "plants")
    machine.run("show", "beta", "--receipt", "--task-id", "dist", "--stage", "check")
    machine.run("export", "/packs.tar.zst")
    machine.run("verify", "--deep")


def main(directory: str, *triples: str) -> None:
    dist = Path(directory).resolve()
    for digest, name in map(str.split, (dist / "SHA256SUMS").read_text().splitlines()):
        expect((name, hashlib.sha256((dist / name).read_bytes()).hexdigest()), (name, digest))
    with serving(registries(dist)) as address:
        for target in (TARGETS[triple] for triple in triples):
            with tempfile.TemporaryDirectory() as name:
                scratch = Path(name).resolve()
                binary = check_archive(target, dist, scratch / "archive")
                check_wheel(target, Installer(scratch / "wheel", address), binary)
                check_npm(target, Installer(scratch / "npm", address), binary)
                if target.is_native and target.os == "linux":
                    check_recipes(Installer(scratch / "recipes", address), binary)
                    if is_static_pie(binary):
                        check_alone(binary, scratch / "alone")
            print(f"{target.triple}: the archive, the wheel and the npm package each ran the main job")


if __name__ == "__main__":
    main(*sys.argv[1:])
