"""The installed Python client against the real binary. mod.rs runs this in a sealed home."""

import dataclasses
import json
import os
import pickle
import random
import signal
import subprocess
import sys
import tempfile
import time
import unittest
import warnings
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from skillhold import InputError, MismatchError, PolicyError, ProcessError, Skillhold, binary_path

FILES = {
    "notes.md": b"one\n",
    "empty": b"",
    "saved.txt": "\ufeffé\r\n\u202e\u2028😀\0\n".encode(),
    "noise.bin": random.Random(1).randbytes(700_000),
}


def skill_text(name: str) -> str:
    return f"---\nname: {name}\ndescription: The {name} skill.\n---\n# {name}\n\n## Steps\n\nHow to {name}.\n"


def is_running(pid: int) -> bool:
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0] != "Z"
    except (FileNotFoundError, ProcessLookupError):
        return False


class Client(unittest.TestCase):
    def setUp(self) -> None:
        self.project = Path(self.enterContext(tempfile.TemporaryDirectory())).resolve()
        self.env = {"SKILLHOLD_STORE": str(self.project / "store")}
        for name in ("alpha", "beta"):
            (self.project / "tools" / name).mkdir(parents=True)
            (self.project / "tools" / name / "SKILL.md").write_text(skill_text(name))
        for name, content in FILES.items():
            (self.project / "tools/alpha" / name).write_bytes(content)
        self.command("add", "./tools", "--agent", "none")
        # This starts the real binary, and tells the test its process id.
        self.binary = self.script(f'echo $$ >>"{self.project}/pids"; exec "{binary_path()}" "$@"')
        self.skills = self.enterContext(Skillhold(self.project, env=self.env, binary=self.binary))

    def script(self, body: str, name: str = "binary") -> Path:
        path = self.project / name
        path.write_text(f"#!/bin/sh\n{body}\n")
        path.chmod(0o755)
        return path

    def command(self, *args: str) -> Any:
        """What the command prints as JSON: its result, or its error."""
        command = [str(binary_path()), "-q", "-C", str(self.project), "--format", "json", *args]
        ran = subprocess.run(command, cwd=self.project, env=os.environ | self.env, capture_output=True, check=False)
        return json.loads(ran.stdout or ran.stderr)

    def pids(self) -> list[int]:
        return [int(pid) for pid in (self.project / "pids").read_text().split()]

    def assert_ends(self, pid: int) -> None:
        for _ in range(1200):
            if not is_running(pid):
                return
            time.sleep(0.05)
        self.fail(f"process {pid} still runs")

    def test_results_are_what_the_command_prints(self) -> None:
        def described(skills: list[dict[str, Any]]) -> list[dict[str, Any]]:
            return [{"plugin": False, "patch": None, **skill} for skill in skills]

        def delivered(file: dict[str, Any]) -> dict[str, Any]:
            self.assertEqual(file.pop("encoding"), "utf-8")
            return {**file, "content": file["content"].encode()}

        skills, command, fields = self.skills, self.command, dataclasses.asdict
        self.assertEqual([skill.id for skill in skills.list()], ["alpha", "beta"])
        self.assertEqual(list(map(fields, skills.list(packs=["tools"]))), described(command("list")["skills"]))
        self.assertEqual(list(map(fields, skills.search("beta"))), described(command("search", "beta")["skills"]))
        self.assertEqual(len(skills.search("alpha beta", limit=1, category="external")), 1)
        for shown, flags in [
            (skills.show("alpha"), []),
            (skills.show("alpha", section="Steps"), ["--section", "Steps"]),
            (skills.show("alpha", lines="2-3"), ["--lines", "2-3"]),
            (skills.show("alpha", outline=True), ["--outline"]),
        ]:
            self.assertEqual(fields(shown), delivered(described(command("show", "alpha", *flags)["skills"])[0]))
        file = command("resource", "repo:alpha/notes.md")["resources"][0]
        self.assertEqual(fields(skills.resource("repo:alpha/notes.md", pack="tools")), delivered(file))
        for block, printed in [
            (skills.context(), command("context")),
            (skills.context("use beta", budget=900), command("context", "use beta", "--budget", "900")),
        ]:
            self.assertIn("beta", block.context)
            self.assertEqual(fields(block), {**printed, "skills": described(printed["skills"])})
        self.assertEqual(str(skills.path("alpha")), command("path", "alpha")["path"])
        self.assertEqual(len(self.pids()), 1)

    def test_files_arrive_intact(self) -> None:
        root = self.skills.show("alpha").root
        for name, content in FILES.items():
            self.assertEqual(self.skills.resource(root + name).content, content)
        self.assertEqual(self.skills.resource(root + "saved.txt").text, FILES["saved.txt"].decode())

    def test_any_text_is_a_query(self) -> None:
        self.assertEqual(self.skills.search('-"beta"\n\0 é \ud83d')[0].id, "beta")

    def test_a_changed_lock_is_noticed(self) -> None:
        self.assertEqual(self.skills.resource("skill:alpha/notes.md").text, "one\n")
        (self.project / "tools/alpha/notes.md").write_text("two\n")
        self.command("update")
        self.assertEqual(self.skills.resource("skill:alpha/notes.md").text, "two\n")
        self.assertEqual(len(self.pids()), 1)

    def test_a_tampered_file_is_refused(self) -> None:
        [stored] = (self.project / "store/objects").rglob(self.skills.resource("skill:alpha/notes.md").blake3)
        stored.chmod(0o644)
        stored.write_text("bad\n")
        with self.assertRaises(MismatchError) as raised:
            self.skills.resource("skill:alpha/notes.md")
        error = pickle.loads(pickle.dumps(raised.exception))
        printed = self.command("resource", "skill:alpha/notes.md")["error"]
        self.assertEqual({"kind": error.kind, "message": error.message, "hint": error.hint}, printed)
        self.assertEqual(self.skills.show("beta").text, skill_text("beta"))

    def test_errors_have_their_kind(self) -> None:
        self.assertRaises(InputError, self.skills.show, "gamma")
        self.assertRaises(InputError, self.skills.search, "alpha", limit=-1)
        self.assertRaises(InputError, self.skills.search, "x" * 3_000_000)
        with Skillhold(self.project, env={**self.env, "SKILLHOLD_DISCOVER": "perhaps"}) as skills:
            self.assertRaisesRegex(InputError, "SKILLHOLD_DISCOVER", skills.list)
        with (self.project / "packs.toml").open("a") as manifest:
            manifest.write('\n[policy]\nban = ["alpha"]\n')
        self.assertRaises(PolicyError, self.skills.show, "alpha")

    def test_project_files_are_read_only_if_allowed(self) -> None:
        self.assertRaises(PolicyError, self.skills.resource, "project:packs.toml")
        with Skillhold(self.project, env=self.env, allow_project_files=True) as skills:
            self.assertEqual(skills.resource("project:packs.toml").content, (self.project / "packs.toml").read_bytes())

    def test_locked_leaves_out_unpinned_packs(self) -> None:
        (self.project / "loose/skills/gamma").mkdir(parents=True)
        (self.project / "loose/skills/gamma/SKILL.md").write_text(skill_text("gamma"))
        env = {**self.env, "SKILLHOLD_PACKS": str(self.project / "loose")}
        for locked, pinned in [(False, [True, True, False]), (True, [True, True])]:
            with Skillhold(self.project, env=env, locked=locked) as skills:
                self.assertEqual([skill.pinned for skill in skills.list()], pinned)

    def test_threads_get_their_own_answers(self) -> None:
        names = list(FILES) * 10
        with ThreadPoolExecutor(8) as pool:
            read = list(pool.map(lambda name: self.skills.resource(f"skill:alpha/{name}").content, names))
        self.assertTrue(read == [FILES[name] for name in names])
        self.assertEqual(len(self.pids()), 1)

    def test_a_forked_child_gets_its_own_process(self) -> None:
        self.skills.list()
        with warnings.catch_warnings(action="ignore"):
            child = os.fork()
        if child == 0:
            try:
                with self.skills:
                    os._exit(0 if self.skills.show("beta").id == "beta" else 1)
            finally:
                os._exit(1)
        self.assertEqual(os.waitpid(child, 0)[1], 0)
        self.assertEqual(self.skills.show("alpha").id, "alpha")
        self.assertEqual(len(self.pids()), 2)

    def test_an_interrupted_call_leaves_no_reply_behind(self) -> None:
        self.skills.list()
        os.kill(self.pids()[0], signal.SIGSTOP)
        signal.signal(signal.SIGALRM, signal.default_int_handler)
        with self.assertRaises(KeyboardInterrupt):
            signal.alarm(2)
            self.skills.show("alpha")
        self.assertEqual(self.skills.show("beta").id, "beta")
        self.assert_ends(self.pids()[0])

    def test_a_dead_process_is_an_error_and_is_then_replaced(self) -> None:
        self.skills.list()
        os.kill(self.pids()[0], signal.SIGKILL)
        self.assertRaisesRegex(ProcessError, "ended with signal 9", self.skills.list)
        self.assertEqual(len(self.skills.list()), 2)

    def test_a_missing_or_wrong_binary_is_an_error(self) -> None:
        for binary, message in [
            (self.project / "missing", "cannot start"),
            (self.script("exit 7", "fails"), "ended with exit code 7"),
            (self.script("read -r _; echo hello", "chats"), "not skillhold's"),
            (self.script("""read -r _; echo '{"result":{},"length":99}'; echo cut""", "cuts"), "ended with"),
        ]:
            with Skillhold(binary=binary) as skills:
                self.assertRaisesRegex(ProcessError, message, skills.show, "alpha")

    def test_the_process_ends_with_its_client(self) -> None:
        self.skills.list()
        self.skills.close()
        self.assertRaisesRegex(ProcessError, "closed", self.skills.list)
        Skillhold(self.project, env=self.env, binary=self.binary).list()
        self.assertEqual([is_running(pid) for pid in self.pids()], [False, False])

    def test_the_process_ends_with_its_parent(self) -> None:
        program = "import os, sys, skillhold; s = skillhold.Skillhold(binary=sys.argv[1]); s.list(); "
        for ending, code in [("", 0), ("os.kill(os.getpid(), 9)", -9)]:
            command = [sys.executable, "-c", program + ending, str(self.binary)]
            ran = subprocess.run(command, cwd=self.project, env=os.environ | self.env, check=False)
            self.assertEqual(ran.returncode, code)
            self.assert_ends(self.pids()[-1])


if __name__ == "__main__":
    unittest.main()
