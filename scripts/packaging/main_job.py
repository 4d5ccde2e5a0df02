"""Takes a binary through add, sync, verify, patch, update, export, restore and MCP: main_job.py BINARY DIRECTORY

What it writes is put in DIRECTORY, and must be the same on every platform.
"""

import json
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from machine import NOTES, SKILLS, VERSION_1, VERSION_2, Machine, expect, git_over_http, serving
from targets import Launch, launcher

COPY_OF_NOTES = f"{SKILLS}/alpha/references/notes.md"
MERGED_NOTES = NOTES.replace("line 1\n", "line one\n").replace("line 12", "line twelve")


def main_job(launch: Launch) -> dict[str, bytes]:
    written: dict[str, bytes] = {}

    def keep(step: str, *paths: str) -> None:
        for path in ["packs.toml", "packs.lock", *paths]:
            written[f"{step}-{Path(path).name}"] = (first.project / path).read_bytes()

    with tempfile.TemporaryDirectory() as scratch:
        first, second, third = (
            Machine(launch, Path(scratch, name).resolve()) for name in ["first", "sé cond", "third"]
        )
        first.publish(VERSION_1, VERSION_2)
        first.run("add", "../upstream@v1", "--agent", "codex")
        expect(first.read(f"{SKILLS}/beta/notes.link"), NOTES)
        expect(first.run("show", "beta").stdout.decode(), VERSION_1["skills/beta/SKILL.md"])
        fetch_over_http(first, third)
        first.write("ours/gamma/SKILL.md", "---\r\nname: gamma\r\ndescription: Feed the cat.\r\n---\r\n# Gamma\r\n")
        first.write("ours/gamma/scripts/feed.sh", "#!/bin/sh\r\n")
        first.run("add", "./ours")
        keep("add")

        shutil.rmtree(first.project / SKILLS)
        first.run("verify", code=3)
        first.run("sync", "--locked")
        first.run("verify", "--deep")

        first.write(COPY_OF_NOTES, NOTES.replace("line 1\n", "line one\n"))
        first.run("verify", code=3)
        first.run("patch", "alpha")
        first.write(f"{SKILLS}/alpha/.env", "KEY=mine\n")
        first.run("update", "upstream@v2")
        expect((first.read(COPY_OF_NOTES), first.read(f"{SKILLS}/alpha/.env")), (MERGED_NOTES, "KEY=mine\n"))
        first.run("verify", "--deep")
        first.run("export", "packs.tar.zst")
        keep("update", "packs.patches/alpha.patch", "packs.tar.zst")
        first.run("export", "mirror")

        for machine, place in [
            (second, "packs.tar.zst"),
            (Machine(launch, Path(scratch, "fourth").resolve()), "mirror"),
        ]:
            machine.run("--offline", "sync", "--from", machine.spelt(first.project / place))
            machine.run("verify", "--deep")
            expect((machine.read("packs.lock"), machine.read(COPY_OF_NOTES)), (first.read("packs.lock"), MERGED_NOTES))
        expect(json.loads(second.run("--format", "json", "search", "plants").stdout)["skills"][0]["id"], "beta")
        expect(read_over_mcp(second, "skill://upstream/alpha/references/notes.md"), MERGED_NOTES)

        stored = next(file for file in (second.root / "store/objects").glob("*/*") if b"# Beta" in file.read_bytes())
        stored.chmod(0o644)
        stored.write_bytes(b"tampered")
        expect(second.run("show", "beta", code=3).stdout, b"")
        first.run("remove", "upstream")
        expect([path.name for path in (first.project / SKILLS).iterdir()], ["gamma"])
    return written


def fetch_over_http(publisher: Machine, machine: Machine) -> None:
    with serving(git_over_http(publisher)) as address:
        machine.run("add", f"{address}/upstream.git@v1", "--agent", "codex")
    pins = [[line for line in own.read("packs.lock").splitlines() if "tree = " in line] for own in [machine, publisher]]
    expect((len(pins[0]), pins[0]), (2, pins[1]))


def read_over_mcp(machine: Machine, uri: str) -> str:
    command, pipe = [*machine.launch.command, "mcp"], subprocess.PIPE
    with subprocess.Popen(command, cwd=machine.project, env=machine.env, stdin=pipe, stdout=pipe) as server:

        def send(**message: Any) -> Any:
            assert server.stdin and server.stdout
            server.stdin.write(json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n")
            server.stdin.flush()
            return json.loads(server.stdout.readline()) if "id" in message else None

        client = {"name": "check", "version": "1"}
        send(
            id=1,
            method="initialize",
            params={"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client},
        )
        send(method="notifications/initialized")
        reply = send(id=2, method="resources/read", params={"uri": uri})
    expect((server.returncode, reply.get("error")), (0, None))
    return str(reply["result"]["contents"][0]["text"])


if __name__ == "__main__":
    binary, directory = map(Path, sys.argv[1:])
    directory.mkdir(parents=True)
    for name, content in main_job(launcher(binary.resolve())).items():
        (directory / name).write_bytes(content)
