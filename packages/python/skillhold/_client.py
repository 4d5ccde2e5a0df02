"""The client. It passes each call to the binary, and decides nothing itself."""

import json
import os
import threading
import weakref
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from ._binary import binary_path
from ._connection import Connection
from ._errors import BY_KIND, IoError, ProcessError
from ._results import PromptBlock, PromptSkill, Resource, Skill, SkillInfo

if TYPE_CHECKING:
    from typing_extensions import Self

_Result = TypeVar("_Result", SkillInfo, Skill, Resource, PromptSkill)
# Inside the class, `list` is a method.
_Skills = list[SkillInfo]


class Skillhold:
    """A project's skills, as its lock has them at each call.

    Keep one for as long as you like. Threads can share it, and a forked child gets a process of its own.
    """

    def __init__(
        self,
        project: str | os.PathLike[str] | None = None,
        *,
        locked: bool = False,
        allow_project_files: bool = False,
        env: Mapping[str, str] | None = None,
        binary: str | os.PathLike[str] | None = None,
    ) -> None:
        """The first call starts the process.

        Args:
            project: Where to look for packs.toml, upwards. By default, the current directory.
            locked: Use no unpinned pack, as with `--locked`.
            allow_project_files: Let `resource` read `project:PATH`.
            env: Variables to add to the environment, such as `SKILLHOLD_STORE`.
            binary: The binary to run instead of the one that was installed with this package.
        """
        self._command = [os.fspath(binary_path() if binary is None else binary), "rpc", "--quiet"]
        self._command += [] if project is None else [f"--project={os.fspath(project)}"]
        self._command += ["--locked"] if locked else []
        self._command += ["--allow-project-files"] if allow_project_files else []
        self._cwd = os.getcwd()
        self._env = {**os.environ, **(env or {})}
        self._connection: Connection | None = None
        self._lock = threading.Lock()
        self._closed = False
        _clients.add(self)

    def list(self, *, packs: Sequence[str] = ()) -> _Skills:
        """Describes the skills and plugins of these packs, or of all, in the order of their ids."""
        found, _ = self._call("list", packs=packs)
        return [_make(SkillInfo, skill) for skill in found]

    def search(
        self, query: str, *, limit: int | None = None, packs: Sequence[str] = (), category: str | None = None
    ) -> _Skills:
        """Describes the skills that best match `query`, which may be any text."""
        found, _ = self._call("search", query=query, limit=limit, packs=packs, category=category)
        return [_make(SkillInfo, skill) for skill in found]

    def show(self, id: str, *, section: str | None = None, lines: str | None = None, outline: bool = False) -> Skill:
        """The SKILL.md of `ID` or `ID@VERSION`: all of it, one section, the lines `A-B`, or only its headings."""
        skill, content = self._call("show", id=id, part={"section": section, "lines": lines, "outline": outline})
        return _make(Skill, {**skill, "content": content})

    def resource(
        self,
        locator: str,
        *,
        pack: str | None = None,
        section: str | None = None,
        lines: str | None = None,
        outline: bool = False,
    ) -> Resource:
        """The file at `skill:ID/PATH`, `repo:PATH` or `project:PATH`. `pack` says whose `repo:` path is meant."""
        part = {"section": section, "lines": lines, "outline": outline}
        file, content = self._call("resource", locator=locator, pack=pack, part=part)
        return _make(Resource, {**file, "content": content})

    def context(
        self,
        task: str | None = None,
        *,
        budget: int | None = None,
        packs: Sequence[str] = (),
        category: str | None = None,
    ) -> PromptBlock:
        """Text for a prompt: the skills that suit `task`, or a catalog of all. `budget` is in characters."""
        block, _ = self._call("context", task=task, budget=budget, packs=packs, category=category)
        skills = [_make(PromptSkill, skill) for skill in block["skills"]]
        return PromptBlock(context=block["context"], skills=skills, omitted=block["omitted"])

    def path(self, id: str) -> Path:
        """A directory that holds the skill, so that its scripts can be run. A pinned skill was just verified."""
        found, _ = self._call("path", id=id)
        return Path(found["path"])

    def close(self) -> None:
        """Ends the process, once a call that is under way has finished. Later calls raise `ProcessError`."""
        self._closed = True
        # Waiting for the lock would hang a signal handler. Whoever holds it closes afterwards.
        if self._lock.acquire(blocking=False):
            try:
                self._disconnect()
            finally:
                self._lock.release()

    def __enter__(self) -> "Self":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _call(self, method: str, **parameters: object) -> tuple[Any, bytes]:
        request = json.dumps({method: parameters}, ensure_ascii=False).encode(errors="replace") + b"\n"
        try:
            with self._lock:
                reply, content = self._exchange(request)
        finally:
            if self._closed:
                self.close()
        if error := reply.get("error"):
            raise BY_KIND.get(error["kind"], IoError)(error["message"], error["hint"])
        return reply["result"], content

    def _exchange(self, request: bytes) -> tuple[dict[str, Any], bytes]:
        if self._closed:
            raise ProcessError("the client is closed", "create a new one")
        self._connection = self._connection or Connection(self._command, self._cwd, self._env)
        try:
            return self._connection.exchange(request)
        except BaseException:
            # After KeyboardInterrupt too: the next call must not read this one's reply.
            self._disconnect()
            raise

    def _disconnect(self) -> None:
        connection, self._connection = self._connection, None
        if connection:
            connection.stop()

    def _after_fork(self) -> None:
        connection, self._connection, self._lock = self._connection, None, threading.Lock()
        if connection:
            connection.disown()


def _make(result: type[_Result], values: Mapping[str, Any]) -> _Result:
    """Skips the keys that a newer binary has added."""
    return result(**{key: value for key, value in values.items() if key in result.__dataclass_fields__})


_clients: "weakref.WeakSet[Skillhold]" = weakref.WeakSet()


def _after_fork() -> None:
    for client in _clients:
        client._after_fork()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)
