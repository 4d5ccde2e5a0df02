"""Reads a project's pinned Agent Skills. Each read is verified against packs.lock.

from skillhold import Skillhold

with Skillhold("/srv/project") as skills:
    print(skills.show("scanpy").text)
"""

from ._binary import binary_path
from ._client import Skillhold
from ._errors import InputError, IoError, MismatchError, PolicyError, ProcessError, SkillholdError
from ._results import PromptBlock, PromptSkill, Resource, Skill, SkillInfo, Source

__all__ = [
    "InputError",
    "IoError",
    "MismatchError",
    "PolicyError",
    "ProcessError",
    "PromptBlock",
    "PromptSkill",
    "Resource",
    "Skill",
    "SkillInfo",
    "Skillhold",
    "SkillholdError",
    "Source",
    "binary_path",
]
