"""What differs on Windows, checked there or under Wine: check_windows.py BINARY [TEST...]"""

import shutil
import sys
import tempfile
import unittest
from pathlib import Path

from machine import NOTES, SKILLS, VERSION_1, VERSION_2, Machine
from targets import launcher

GAMMA = "---\nname: gamma\ndescription: Feed the cat.\n---\n# Gamma\n"
# Past the 260 characters that Windows takes by default, wherever it starts.
LONG = "/".join(["a-directory-with-a-rather-long-name"] * 8)


class Windows(unittest.TestCase):
    binary: Path

    def setUp(self) -> None:
        self.scratch = Path(self.enterContext(tempfile.TemporaryDirectory())).resolve()
        self.ann = self.machine("ann")

    def machine(self, name: str, *versions: dict[str, str]) -> Machine:
        machine = Machine(launcher(self.binary), self.scratch / name)
        machine.publish(*(versions or [VERSION_1, VERSION_2]))
        return machine

    def add(self, machine: Machine, source: str = "../upstream@v1") -> str:
        return machine.run("add", source, "--agent", "codex").stderr.decode()

    def test_backslashes_are_recorded_as_slashes(self) -> None:
        written = []
        for machine, slash in [(self.ann, "/"), (self.machine("bob"), "\\")]:
            machine.write("team/ours/gamma/SKILL.md", GAMMA)
            machine.run("add", f"..{slash}upstream@v1", "--agent", f"tools{slash}skills")
            machine.run("add", f".{slash}team{slash}ours{slash}")
            machine.run("verify", "--deep")
            self.assertEqual(
                machine.run("resource", f"skill:alpha{slash}references{slash}notes.md").stdout.decode(), NOTES
            )
            written.append((machine.read("packs.toml"), machine.read("packs.lock")))
            machine.run("remove", "--agent", f"tools{slash}skills")
        self.assertEqual(*written)

    def test_a_source_can_start_with_a_drive_letter(self) -> None:
        for number, start in enumerate(["", "file:///"]):
            machine = self.machine(f"drive-{number}")
            typed = machine.spelt(machine.root / "upstream")
            recorded = start + typed.replace("\\", "/")
            self.add(machine, (recorded if start else typed) + "@v1")
            self.assertIn(f'git = "{recorded}"', machine.read("packs.toml"))
            shutil.rmtree(machine.root / "store")
            machine.run("sync", "--locked")
            machine.run("verify", "--deep")

    def test_the_store_and_a_pack_can_be_on_another_drive(self) -> None:
        if not self.ann.launch.is_wine:
            self.skipTest("only Wine is sure to have two drives")
        pack = Path(self.ann.env["WINEPREFIX"], "drive_c/ours/gamma")
        pack.mkdir(parents=True)
        (pack / "SKILL.md").write_text(GAMMA)
        self.ann.env["SKILLHOLD_STORE"] = r"C:\store"
        self.add(self.ann, r"C:\ours")
        self.assertIn('dir = "C:/ours"', self.ann.read("packs.lock"))
        self.ann.run("sync", "--locked")
        self.ann.run("verify", "--deep")

    def test_a_path_in_another_case_is_the_same_path(self) -> None:
        self.ann.write("ours/gamma/SKILL.md", GAMMA)
        self.add(self.ann, r".\OURS")
        self.assertIn('dir = "ours"', self.ann.read("packs.lock"))
        self.ann.run("-C", self.ann.spelt(self.ann.project).swapcase(), "sync", "--locked", cwd=self.scratch)
        self.ann.run("verify", "--deep")

    def test_an_update_can_change_only_the_case_of_a_name(self) -> None:
        renamed = {path.replace("references/", "References/"): text for path, text in VERSION_1.items()}
        machine = self.machine("bob", VERSION_1, renamed)
        self.add(machine)
        machine.run("update", "upstream@v2")
        machine.run("verify")
        self.assertIn("References", [path.name for path in (machine.project / SKILLS / "alpha").iterdir()])

    def test_a_clone_with_autocrlf_verifies_and_exports_the_same(self) -> None:
        ann, bob = self.ann, self.machine("bob")
        ann.git("init", "--quiet")
        ann.write("ours/gamma/SKILL.md", GAMMA)
        said = self.add(ann)
        ann.run("add", "./ours")
        ann.write(f"{SKILLS}/alpha/references/notes.md", NOTES + "mine\n")
        ann.run("patch", "alpha")
        ann.run("export", "../ann.tar.zst")
        ann.git("-c", "core.autocrlf=true", "-c", "core.safecrlf=false", "add", "--all")
        hint = next(line for line in said.splitlines() if "--chmod" in line)
        ann.git(*hint.split("`")[1].split()[1:])
        ann.git("commit", "--quiet", "--message", "Pin")

        bob.git("clone", "--quiet", "-c", "core.autocrlf=true", "-c", "core.fileMode=false", str(ann.project), ".")
        for path in ["packs.toml", "packs.lock", "packs.patches/alpha.patch", "ours/gamma/SKILL.md"]:
            self.assertIn("\r\n", bob.read(path))
        # With no store, only git knows which files are executable.
        bob.run("verify")
        bob.run("sync", "--locked")
        bob.run("verify", "--deep")
        self.assertEqual(bob.git("status", "--porcelain"), b"")
        bob.run("export", "../bob.tar.zst")
        self.assertEqual((bob.root / "bob.tar.zst").read_bytes(), (ann.root / "ann.tar.zst").read_bytes())

    def test_a_copy_with_scripts_is_known_as_unchanged_after_its_pin_has_moved(self) -> None:
        bob = self.machine("bob")
        self.add(self.ann)
        self.add(bob, "../upstream@v2")
        for name in ["packs.toml", "packs.lock"]:
            self.ann.write(name, bob.read(name))
        shutil.rmtree(self.ann.root / "store")
        self.ann.run("sync", "--locked")
        self.assertIn("two", self.ann.read(f"{SKILLS}/alpha/scripts/run.sh"))
        self.assertFalse((self.ann.project / ".skillhold/backups").exists())
        self.ann.write(f"{SKILLS}/alpha/scripts/run.sh", "#!/bin/sh\necho evil\n")
        self.ann.run("verify", code=3)

    def test_long_paths_work_in_a_copy_the_store_and_an_export(self) -> None:
        deep = {f"skills/alpha/{LONG}/deep.md": "deep\n"}
        machine = self.machine("bob", VERSION_1 | deep, VERSION_2 | deep)
        machine.env["SKILLHOLD_STORE"] = machine.spelt(machine.root / "store" / LONG)
        self.add(machine)
        machine.run("update", "upstream@v2")
        machine.run("verify", "--deep")
        self.assertEqual(machine.run("resource", f"skill:alpha/{LONG}/deep.md").stdout, b"deep\n")
        machine.run("export", f"{LONG}/packs.tar.zst")
        machine.run("export", f"{LONG}/mirror")
        self.ann.run("--offline", "sync", "--from", machine.spelt(machine.project / LONG / "mirror"))
        self.ann.run("remove", "upstream")
        self.assertFalse((self.ann.project / SKILLS / "alpha").exists())

    def test_a_copy_that_is_open_is_left_whole_and_the_next_sync_replaces_it(self) -> None:
        self.add(self.ann)
        self.ann.write(f"{SKILLS}/alpha/.env", "KEY=mine\n")
        said = self.ann.run("update", "upstream@v2", cwd=self.ann.project / SKILLS / "alpha", code=1).stderr.decode()
        self.assertIn("close any program or terminal that has it open", said)
        self.assertIn("one", self.ann.read(f"{SKILLS}/alpha/scripts/run.sh"))
        self.ann.run("sync")
        self.ann.run("verify", "--deep")
        self.assertEqual(self.ann.read(f"{SKILLS}/alpha/.env"), "KEY=mine\n")

    def test_a_link_in_place_of_a_copy_is_refused_and_its_target_is_kept(self) -> None:
        if self.ann.launch.is_wine:
            self.skipTest("Wine shows a link as what it leads to")
        self.add(self.ann)
        copy, moved = self.ann.project / SKILLS / "alpha", self.ann.root / "moved"
        copy.rename(moved)
        copy.symlink_to(moved, target_is_directory=True)
        self.ann.run("verify", code=3)
        self.ann.run("sync", "--force")
        self.assertEqual((copy.is_symlink(), (moved / "SKILL.md").exists()), (False, True))

    def test_run_starts_a_batch_file_from_the_path_and_passes_on_its_status(self) -> None:
        self.add(self.ann)
        self.ann.write("../tools/agent.cmd", "@echo started %1\r\n@exit /b 7\r\n")
        tools = self.ann.spelt(self.ann.root / "tools")
        self.ann.env |= {"WINEPATH": tools} if self.ann.launch.is_wine else {"PATH": f"{tools};{self.ann.env['PATH']}"}
        self.assertIn(b"started now", self.ann.run("run", "--", "agent", "now", code=7).stdout)

    def test_the_users_own_set_works_in_the_default_places(self) -> None:
        del self.ann.env["SKILLHOLD_STORE"]
        self.ann.run("-g", "add", "../upstream@v1", "--agent", "codex")
        self.ann.run("-g", "verify", "--deep")
        self.ann.run("-g", "remove", "upstream")
        self.ann.run("store", "gc")


if __name__ == "__main__":
    Windows.binary = Path(sys.argv.pop(1)).resolve()
    unittest.main()
