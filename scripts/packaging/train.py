"""Runs an instrumented binary as users would, so that the compiler learns what to make fast: train.py BINARY DIRECTORY

Each stage leaves its counts in DIRECTORY. The stages go from the quickest commands to the slowest, and the linker
puts their code in that order. Code that no stage runs is compiled for size, so a new command belongs here too.
"""

import json
import random
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from machine import SKILLS, Machine, git_over_http, serving
from main_job import main_job, read_over_mcp
from targets import REPOSITORY, Launch

COUNT = 60
PROBE = "skill-7"


def pack(version: int) -> dict[str, str]:
    """Skills made of this project's own pages and scripts. No pack of the benchmark is used."""
    pages = [file.read_text("utf-8") for file in sorted(REPOSITORY.glob("docs/*.md"))]
    scripts = [file.read_text("utf-8") for file in sorted(REPOSITORY.glob("scripts/packaging/*.py"))]
    files = {"LICENSE": (REPOSITORY / "LICENSE-MIT").read_text("utf-8"), "shared/notes.md": pages[0]}
    for number in range(COUNT):
        chance = random.Random(number * version if number % 4 == 0 else number)
        name, page = f"skill-{number}", chance.choice(pages)
        about = " ".join(re.findall("[a-z]+", page)[: chance.randrange(20, 120)])
        head = [
            f"name: {name}",
            "description: " + chance.choice([about, f'"{about}"', f">\n  {about}"]),
            *chance.sample(["license: MIT", "allowed-tools: Read Bash(git:*)", "tags: [one, two]"], 2),
            f'metadata:\n  author: example\n  version: "1.{number}"',
        ]
        link = chance.choice(["", "", "[Notes](../../shared/notes.md)", "See `../skill-0/SKILL.md`."])
        files[f"skills/{name}/SKILL.md"] = "\n".join(["---", *head, "---", page, link])
        for other in range(chance.randrange(8)):
            files[f"skills/{name}/references/page-{other}.md"] = f"{chance.choice(pages)}{name}\n"
        for other in range(chance.randrange(3)):
            files[f"skills/{name}/scripts/tool_{other}.py"] = f"{chance.choice(scripts)}# {name}\n"
    return files


def train(binary: Path, counts: Path, scratch: Path) -> None:
    def stage(name: str) -> Launch:
        return Launch([str(binary)], {"LLVM_PROFILE_FILE": str(counts / f"{name}-%m.profraw")})

    def run(name: str, times: int, *commands: str, given: bytes = b"") -> None:
        machine.env |= stage(name).env
        for command in commands * times:
            machine.run(*command.split(), given=given)

    machine = Machine(stage("4-add"), scratch / "machine")
    machine.publish(pack(1), pack(2))
    machine.git("init", "--quiet")
    with serving(git_over_http(machine)) as address:
        add = f"add {address}/upstream.git@v1 --agent codex"
        run("4-add", 1, add, "verify", "remove upstream")
        shutil.rmtree(machine.root / "store")
        run("4-add", 1, f"{add} --allow all")
        run("5-other", 1, "outdated", "diff upstream v2", "update upstream@v2 --allow all", "sync", "search files")

    event = {"hook_event_name": "PreToolUse", "tool_name": "Skill", "tool_input": {"skill": PROBE}}
    run("1-read", 20, "list", "verify")
    run("2-sync", 10, "sync")
    run("2-sync", 20, f"show {PROBE}", f"resource skill:{PROBE}/SKILL.md", "search pinned", "context review", "get")
    run("2-sync", 20, "hook claude", given=json.dumps({**event, "cwd": str(machine.project)}).encode())
    for _ in range(4):
        for directory in [machine.project / SKILLS, machine.project / ".skillhold", machine.root / "home"]:
            shutil.rmtree(directory)
        run("3-restore", 1, "sync --locked")

    run("5-other", 3, "list --format json", "packs", f"path {PROBE}", f"show {PROBE} --outline", "verify --recursive")
    run("5-other", 2, "audit", "sbom", "report report.html", "verify --deep", "store check", "search pinned bytes")
    run("5-other", 1, "export packs.tar.zst", "export mirror", f"show {PROBE} --receipt --task-id one --stage read")
    for place in ["packs.tar.zst", "mirror"]:
        shutil.rmtree(machine.root / "store")
        run("5-other", 1, f"sync --from {place}")
    for _ in range(10):
        read_over_mcp(machine, f"skill://upstream/{PROBE}/SKILL.md")
    requests = [{"show": {"id": PROBE, "part": {}}}, {"search": {"query": "pinned bytes"}}]
    run("5-other", 1, "rpc", given="".join(json.dumps(request) + "\n" for request in requests * 50).encode())

    subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", machine.project / "key"], check=True)
    machine.write("signers", "reviewer@example.com " + machine.read("key.pub"))
    machine.write("packs.toml", machine.read("packs.toml") + '[policy]\nsigners = "signers"\nban = ["other"]\n')
    run("5-other", 1, "review upstream --key key")
    run("5-other", 3, "verify", *(f"show skill-{number}" for number in range(8)))

    machine = Machine(stage("5-other"), scratch / "author")
    machine.git("init", "--quiet")
    for path, text in pack(1).items():
        machine.write(f"own/{path}", text)
    run("5-other", 1, "add ./own --agent codex --allow all")
    for number in range(8):
        machine.write(f"own/skills/{PROBE}/notes.md", f"Edit {number}")
        run("5-other", 1, "sync --allow all", "sync")
    main_job(stage("5-other"))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        train(Path(sys.argv[1]).resolve(), Path(sys.argv[2]).resolve(), Path(temporary).resolve())
