"""A notebook's commands that are no Python: `%fs`, `%sh`, and the lines that start with `!` or `%`."""

from __future__ import annotations

import os
import re
import shlex
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager

from . import advice, engine, problems, remedies
from .notebook import display, shell
from .notebook.utilities import dbutils
from .problems import Problem, suggest

#: The name by which the cells reach `run`.
FUNCTION = "__magic__"
_CELL = re.compile(r"(\s*)%%?(fs|sh|bash)\b(.*)", re.DOTALL)
# These only set up a hosted notebook.
_SET_UP = re.compile(r"\s*([%!](pip3?|conda)|%(%time|load_ext|reload_ext|autoreload|matplotlib|restart_python))\b.*")
_INSTALL = re.compile(r"\s*[%!]pip3?\s+install\s(.*)")
_LINE = re.compile(r"\s*(?:(?P<shell>!|%(?=(ls|pwd|cat)\b))|%(?P<command>cd|env|time)\b)\s*(?P<text>.*)")
_TIMED_CELL = re.compile(r"\s*%%time\b")
#: The commands of `%fs`, each with how many paths or texts it takes.
_FILE_COMMANDS = {"cp": 2, "head": 1, "help": 0, "ls": 1, "mkdirs": 1, "mounts": 0, "mv": 2, "put": 2, "rm": 1}


def cell_as_python(code: str) -> str:
    """The call for a cell that is one command, on the command's line. Any other code stays as it is."""
    match = _CELL.fullmatch(code)
    return "\n" * match[1].count("\n") + f"{FUNCTION}({match[2]!r}, {match[3]!r})" if match else code


def replace_line(lines: list[str], index: int) -> bool:
    """Puts Python in place of a line that is a command, and says whether it was one."""
    line = lines[index]
    if not _SET_UP.fullmatch(line) and not _LINE.fullmatch(line):
        return False
    following = index + 1
    while line.rstrip().endswith("\\") and following < len(lines):
        line = line.rstrip().removesuffix("\\") + lines[following]
        lines[following] = ""
        following += 1
    indent = line[: len(line) - len(line.lstrip())]
    match = None if _SET_UP.fullmatch(line) else _LINE.fullmatch(line)
    if sys.platform == "emscripten" and (install := _INSTALL.fullmatch(line)):
        python = f"{FUNCTION}('pip', {install[1]!r})"
    elif match is None:
        python = "pass"
    elif match["command"] == "time":
        python = f"with {FUNCTION}('time', ''): {match['text']}"
    else:
        python = f"{FUNCTION}({match['command'] or '!'!r}, {match['text']!r}, {{**globals(), **locals()}})"
    lines[index] = indent + python
    return True


@contextmanager
def timed(code: str = "%%time") -> Iterator[None]:
    """Prints how long a cell takes, if it asks for that."""
    started = time.perf_counter()
    yield
    if _TIMED_CELL.match(code):
        print(f"Wall time: {time.perf_counter() - started:.3g} s")


def run(command: str, text: str, variables: dict[str, object] | None = None) -> object:
    if command == "time":
        return timed()
    if command == "pip":
        _warn_of_missing_packages(text)
        return None
    if engine.mode == "pipeline":
        remedy = remedies.execute("do that in a script outside the pipeline's sources, and execute it")
        raise Problem("invalid", "a pipeline's code only defines datasets, and runs no commands", remedies=[remedy])
    text = _with_variables(text, variables or {})
    if command == "fs":
        _file_command(text)
    elif command == "cd":
        os.chdir(os.path.expanduser(text.strip("'\"") or "~"))
    elif command == "env":
        _environment(text)
    else:
        shell.run(text)
    return None


def _warn_of_missing_packages(arguments: str) -> None:
    """The page has installed those that its site serves. Code often goes on to use none of the others."""
    from importlib.metadata import distributions

    def normalized(name: str) -> str:
        return re.sub(r"[-.]", "_", name.lower())

    installed = {normalized(it.metadata["Name"]) for it in distributions()}
    for name in re.findall(r"""(?:^|\s)["']?([A-Za-z][\w-]*)(?![\w./:-])""", arguments.partition("#")[0]):
        if normalized(name) not in installed:
            problems.warn("not_found", f"this site does not serve the package `{name}`", [advice.ADD_A_WHEEL])


def _environment(text: str) -> None:
    """`%env NAME=value` sets a variable, and `%env NAME` prints it."""
    name, *value = re.split(r"\s*=\s*|\s+", text.strip(), maxsplit=1)
    if not name:
        raise Problem("syntax", "`%env` needs the name of a variable")
    if value:
        os.environ[name] = value[0]
    else:
        print(os.environ[name])


def _with_variables(line: str, variables: dict[str, object]) -> str:
    """As in Jupyter, `{name}` and `$name` stand for Python's variables, where there are such."""

    def value(reference: re.Match[str]) -> str:
        return str(variables.get(reference[1] or reference[2], reference[0]))

    return re.sub(r"(?<!\$)\{(\w+)\}|\$(\w+)", value, line)


def _file_command(text: str) -> None:
    try:
        command, *words = shlex.split(text) or ["help"]
    except ValueError as error:
        raise Problem("syntax", f"`%fs` cannot be read: {error}") from None
    if command not in _FILE_COMMANDS:
        help = suggest(command, _FILE_COMMANDS) or [f"it has: {', '.join(_FILE_COMMANDS)}"]
        raise Problem("not_found", f"`%fs` has no command `{command}`", help)
    flags = [word for word in words if word.startswith("-")]
    arguments: list[object] = [word for word in words if word not in flags]
    if command == "ls" and not arguments:
        arguments = ["dbfs:/"]
    if len(arguments) != _FILE_COMMANDS[command]:
        needed = {0: "no argument", 1: "one argument", 2: "two arguments"}[_FILE_COMMANDS[command]]
        raise Problem("syntax", f"`%fs {command}` takes {needed}, and has {len(arguments)}")
    arguments += [_flag_value(command, flag) for flag in flags[:1]]
    result = getattr(dbutils.fs, command)(*arguments)
    if isinstance(result, str):
        print(result)
    elif not isinstance(result, bool):
        display(result)


def _flag_value(command: str, flag: str) -> object:
    """The last argument of the command's function."""
    if command == "head" and (limit := re.fullmatch(r"--maxBytes=(\d+)", flag)):
        return int(limit[1])
    if command in ("cp", "mv", "rm") and flag in ("-r", "-R", "-rf", "--recurse=true"):
        return True
    if command == "put" and flag in ("-f", "--overwrite=true"):
        return True
    raise Problem("syntax", f"`%fs {command}` has no option `{flag}`")
