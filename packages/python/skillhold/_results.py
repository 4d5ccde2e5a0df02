"""What the client returns. The fields are the keys of the command's JSON."""

from dataclasses import dataclass, field
from typing import Literal

Source = Literal["built-in", "project", "link", "lock", "external-pack", "discovered"]


@dataclass(frozen=True, kw_only=True)
class SkillInfo:
    """A skill's description. Only if it is `pinned` has it a `digest` and a `commit`."""

    id: str
    name: str
    description: str
    version: str | None
    pack: str
    label: str
    category: str
    source: Source
    pinned: bool
    path: str
    """Its directory in the pack."""
    digest: str | None
    commit: str | None
    plugin: bool = False
    """Whether it is a whole plugin, and not a skill."""
    patch: str | None = None
    """The digest of the project's patch to it."""


@dataclass(frozen=True, kw_only=True)
class _File:
    content: bytes = field(repr=False)
    """The exact bytes of the file, or of the part that was asked for."""
    blake3: str
    sha256: str
    bytes: int
    """The size of the whole file. The hashes are of the whole file too."""

    @property
    def text(self) -> str:
        """The content as UTF-8, with U+FFFD for bytes that are not."""
        return self.content.decode(errors="replace")


@dataclass(frozen=True, kw_only=True)
class Skill(SkillInfo, _File):
    """A skill's SKILL.md."""

    root: str
    """Append a relative path to this to get the locator of another of its files."""


@dataclass(frozen=True, kw_only=True)
class Resource(_File):
    """A file of a skill, a pack or the project."""

    locator: str
    path: str
    pack: str | None
    source: Source
    pinned: bool
    commit: str | None
    patch: str | None


@dataclass(frozen=True, kw_only=True)
class PromptSkill(SkillInfo):
    """A skill in a prompt block."""

    command: str
    """The command that prints all of it."""


@dataclass(frozen=True, kw_only=True)
class PromptBlock:
    """Text for a prompt, and the skills in it."""

    context: str
    """The text. It is empty if no skill was chosen."""
    skills: list[PromptSkill]
    omitted: list[str]
    """The ids of the skills that the budget had no room for."""
