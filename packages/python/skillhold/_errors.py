"""One class for each kind of error that the binary reports, and one for the binary's own failure."""

from typing import ClassVar


class SkillholdError(Exception):
    """Any failure. `hint` is the next step, if one is known."""

    kind: ClassVar[str]

    def __init__(self, message: str, hint: str | None = None) -> None:
        super().__init__(message, hint)
        self.message = message
        self.hint = hint

    def __str__(self) -> str:
        return f"{self.message}\nhint: {self.hint}" if self.hint else self.message


class IoError(SkillholdError):
    """The disk or the network failed."""

    kind = "io"


class InputError(SkillholdError):
    """A bad argument, or an unknown pack, skill, version or path."""

    kind = "input"


class MismatchError(SkillholdError):
    """Something differs from the lock or is missing."""

    kind = "mismatch"


class PolicyError(SkillholdError):
    """A policy refuses the read."""

    kind = "policy"


class ProcessError(SkillholdError):
    """The binary is missing, its process ended, or the client is closed."""

    kind = "process"


BY_KIND = {error.kind: error for error in (IoError, InputError, MismatchError, PolicyError)}
