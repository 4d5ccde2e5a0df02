"""Finds the skill that best suits a task, and prints it.

In a project that has pinned a pack: python read.py "write a commit message"
"""

import sys

from skillhold import Skillhold, SkillholdError

try:
    with Skillhold() as skills:
        found = skills.search(" ".join(sys.argv[1:]), limit=1)
        if not found:
            sys.exit("No skill matches.")
        # These bytes were hashed against packs.lock a moment ago. Had they differed, this would raise MismatchError.
        skill = skills.show(found[0].id)
        print(f"{skill.id} from {skill.pack}\n\n{skill.text}")
except SkillholdError as error:
    sys.exit(f"{error.kind} error: {error.message}")
