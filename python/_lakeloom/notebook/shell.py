"""`%sh`: a script for the user's own shell, in which the platforms' folders are the project's."""

from __future__ import annotations

import os
import re
import shlex
import shutil
import subprocess
import sys
import tempfile

from .. import mounts, problems
from ..problems import Problem
from . import figures


def run(script: str) -> None:
    """As on Databricks, a script that fails is an error only after `%sh -e`."""
    # The `bash` of Windows is that of another machine, which has other paths.
    program = None if sys.platform in ("emscripten", "win32") else shutil.which("bash") or shutil.which("sh")
    if program is None:
        raise Problem("unsupported", "there is no shell here", ["use `%fs`, `dbutils.fs` or Python's `os`"])
    is_strict = script.split(maxsplit=1)[:1] == ["-e"]
    if is_strict:
        script = "set " + script.lstrip()[:2] + ";" + script.lstrip()[2:]
    with tempfile.TemporaryDirectory(prefix="lakeloom-") as links:
        status = _stream([program, "-c", _with_local_folders(script, links)], links)
    if status and is_strict:
        raise Problem("python", f"the script has failed with status {status}")
    if status:
        problems.warn("python", f"the script has ended with status {status}")


def _stream(command: list[str], links: str) -> int:
    """Prints what the command does, line by line and with the platforms' paths, and gives its status."""
    environment = {name: value for name, value in os.environ.items() if value != figures.BACKEND}
    with subprocess.Popen(
        command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, env=environment
    ) as process:
        try:
            for line in process.stdout or ():
                print(line.decode(errors="replace").replace(links, ""), end="")
        except BaseException:
            process.kill()
            raise
    return process.returncode


def _with_local_folders(script: str, links: str) -> str:
    """Each mount becomes a link in the folder `links`, whose name no quotes or spaces in the script can split."""
    if shlex.quote(links) != links:
        raise Problem("invalid", f"the folder for temporary files has an awkward name: {links}", ["set TMPDIR"])
    folders = mounts.folders()
    mount = "|".join(map(re.escape, sorted(folders, key=len, reverse=True)))

    def link_to(path: re.Match[str]) -> str:
        mounts.local(path[0], needs_mount=True)
        folder = folders[path[1]]
        link = links + path[1]
        if folder is None or not os.path.isdir(folder):
            return path[0]
        # One mount may lie in another, whose link must not get a link inside it.
        if any(path[1].startswith(f"{outer}/") for outer in folders):
            link = f"{links}/{path[1].replace('/', '_')}"
        if not os.path.lexists(link):
            os.makedirs(os.path.dirname(link), exist_ok=True)
            os.symlink(folder, link)
        return link + (path[2] or "/")

    return re.sub(rf"(?<![\w./:-])({mount})(?![\w.-])((?:/[\w.=-]*)*)", link_to, script)
