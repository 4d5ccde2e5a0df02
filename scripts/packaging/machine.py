"""A sealed home in which a binary of any platform runs, and the repository that it pins."""

import os
import subprocess
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from targets import Launch

SKILLS = ".codex/skills"
NOTES = "".join(f"line {number}\n" for number in range(1, 13))
VERSION_1 = {
    # `allowed-tools` is taken out of its copy, which therefore is not the pinned tree.
    "skills/alpha/SKILL.md": "---\nname: alpha\ndescription: Sort the mail.\nallowed-tools: Bash\n---\n# Alpha\n",
    "skills/alpha/scripts/run.sh": "#!/bin/sh\necho one\n",
    "skills/alpha/scripts/library.py": "#!/usr/bin/env python3\n",
    "skills/alpha/references/notes.md": NOTES,
    "skills/alpha/references/Ünï cödé 図.md": "names\n",
    "skills/beta/SKILL.md": "---\r\nname: beta\r\ndescription: Water the plants.\r\n---\r\n# Beta\r\n",
    "skills/beta/run.sh": "#!/bin/sh\necho beta\n",
    "skills/beta/notes.link": "notes.md",
    "skills/beta/notes.md": NOTES,
    "skills/beta/image.bin": "\0\r\n\x1a\n",
}
VERSION_2 = VERSION_1 | {
    "skills/alpha/scripts/run.sh": "#!/bin/sh\necho two\n",
    "skills/alpha/references/notes.md": NOTES.replace("line 12", "line twelve"),
    "skills/beta/more.md": "more\n",
}


def expect(found: object, wanted: object) -> None:
    if found != wanted:
        raise AssertionError(f"expected {wanted!r}, found {found!r}")


class Machine:
    """A home, a store and an empty project below `root`."""

    def __init__(self, launch: Launch, root: Path) -> None:
        self.launch, self.root, self.project = launch, root, root / "project"
        for name in ["home", "project"]:
            (root / name).mkdir(parents=True)
        unwanted = ("SKILLHOLD_", "XDG_", "GIT_", "CLAUDE")
        self.env = {name: value for name, value in os.environ.items() if not name.startswith(unwanted) and name != "CI"}
        self.env |= {name: self.spelt(root / "home") for name in ["USERPROFILE", "APPDATA", "LOCALAPPDATA"]}
        self.env |= {"HOME": str(root / "home"), "GIT_CONFIG_NOSYSTEM": "1", "NO_PROXY": "127.0.0.1"}
        self.env |= {"SKILLHOLD_STORE": self.spelt(root / "store")} | launch.env

    def spelt(self, path: Path) -> str:
        """An absolute path as the binary's system writes it."""
        return "Z:" + str(path).replace("/", "\\") if self.launch.is_wine else str(path)

    def run(
        self, *arguments: str, code: int = 0, cwd: Path | None = None, given: bytes = b""
    ) -> subprocess.CompletedProcess[bytes]:
        command = [*self.launch.command, *arguments]
        done = subprocess.run(
            command, cwd=cwd or self.project, env=self.env, input=given, capture_output=True, check=False
        )
        if done.returncode != code:
            output = (done.stdout + done.stderr).decode(errors="replace")
            raise AssertionError(
                f"skillhold {' '.join(arguments)} exited with {done.returncode}, not {code}:\n{output}"
            )
        return done

    def git(self, *arguments: str, given: bytes = b"") -> bytes:
        identity = ["-c", "user.name=T", "-c", "user.email=t@example.com", "-c", "init.defaultBranch=main"]
        return subprocess.check_output(["git", *identity, *arguments], cwd=self.project, env=self.env, input=given)

    def read(self, path: str) -> str:
        return (self.project / path).read_bytes().decode()

    def write(self, path: str, content: str) -> None:
        (self.project / path).parent.mkdir(parents=True, exist_ok=True)
        (self.project / path).write_bytes(content.encode())

    def publish(self, *versions: dict[str, str]) -> None:
        """Makes ../upstream, with the tags v1, v2 and so on. Its commits are the same on every system."""
        stream = b""
        for number, files in enumerate(versions, 1):
            stream += b"commit refs/heads/main\ncommitter T <t@example.com> 1700000000 +0000\ndata 0\ndeleteall\n"
            for path, text in files.items():
                mode = {".sh": "100755", ".link": "120000"}.get(Path(path).suffix, "100644")
                stream += f"M {mode} inline {path}\ndata {len(text.encode())}\n{text}\n".encode()
            stream += f"reset refs/tags/v{number}\nfrom refs/heads/main\n".encode()
        self.git("init", "--quiet", "--bare", "../upstream")
        self.git("-C", "../upstream", "fast-import", "--quiet", given=stream)


@contextmanager
def serving(answer: Callable[[str, bytes], tuple[str, bytes] | None]) -> Iterator[str]:
    """The address of a server on loopback. `answer` turns a URL and a body into a content type and a body."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            found = answer(
                f"http://{self.headers['Host']}{self.path}",
                self.rfile.read(int(self.headers.get("Content-Length", "0"))),
            )
            kind, body = found or ("text/plain", b"")
            self.send_response(200 if found else 404)
            self.send_header("Content-Type", kind)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(b"" if self.command == "HEAD" else body)

        do_HEAD = do_POST = do_GET

        def log_message(self, *_: object) -> None:
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


def git_over_http(machine: Machine) -> Callable[[str, bytes], tuple[str, bytes]]:
    """Answers for the machine's upstream as git's HTTP server does."""

    def answer(url: str, body: bytes) -> tuple[str, bytes]:
        settings = ["-c", "uploadpack.allowAnySHA1InWant=true", "-c", "uploadpack.allowFilter=true"]
        command = [*settings, "upload-pack", "--stateless-rpc", "../upstream"]
        if "/info/refs" in url:
            refs = b"001e# service=git-upload-pack\n0000" + machine.git(*command, "--advertise-refs")
            return "application/x-git-upload-pack-advertisement", refs
        return "application/x-git-upload-pack-result", machine.git(*command, given=body)

    return answer
