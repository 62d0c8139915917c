"""Runs a command, and prints its output, time and peak memory as JSON.

This is a process of its own because a child's peak starts at its parent's, and DuckDB makes the benchmark's large.
"""

import json
import os
import subprocess
import sys
import time

MAXRSS_UNIT = 1 if sys.platform == "darwin" else 1024


def main() -> None:
    started = time.perf_counter()
    with subprocess.Popen(sys.argv[1:], stdout=subprocess.PIPE, text=True) as child:
        assert child.stdout
        output = child.stdout.read()
        _, status, usage = os.wait4(child.pid, 0)
        seconds = time.perf_counter() - started
    print(json.dumps({"output": output, "seconds": seconds, "peak_bytes": usage.ru_maxrss * MAXRSS_UNIT}))
    sys.exit(os.waitstatus_to_exitcode(status))


if __name__ == "__main__":
    main()
