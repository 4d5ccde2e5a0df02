"""For each line of input, reads a skill, and prints the nanoseconds that took and the text as one line of JSON."""

import json
import sys
import time

from skillhold import Skillhold

binary, skill = sys.argv[1:]
with Skillhold(binary=binary) as skills:
    for _ in sys.stdin:
        started = time.perf_counter_ns()
        text = skills.show(skill).text
        print(json.dumps([time.perf_counter_ns() - started, text]), flush=True)
