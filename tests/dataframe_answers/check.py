"""Fails unless every snippet gives its recorded answer. Run it in a copy of this folder: `lakeloom exec check.py`.

recorded/ has PySpark's answers. own/ has Lakeloom's, for what PySpark cannot judge: messages, SQL, and Delta tables.
With `--set update=true`, the files of own/ get the present answers.
"""

from difflib import unified_diff
from importlib.util import find_spec
from pathlib import Path

import signatures
from snippets import SNIPPET, Runner

#: `--set topic=joins` checks one file.
topic = "*"
update = ""


def with_help(error: Exception) -> str:
    return "\n".join([f"{type(error).__name__}: {error}", *(f"help: {line}" for line in getattr(error, "help", []))])


checked, wrong = 0, 0
for folder, runner in {"recorded": Runner(spark), "own": Runner(spark, with_help)}.items():
    for path in sorted(Path(folder).glob(f"{topic}.txt")):
        if path.stem == "pandas" and not find_spec("pandas"):
            print(f"{path} is left out, because pandas is not installed")
            continue
        if update and folder == "own":
            runner.rewrite(path)
            continue
        text = path.read_text(encoding="utf-8")
        for snippet in SNIPPET.finditer(text):
            checked += 1
            if (answer := runner.answer(snippet["code"])) != snippet["answer"]:
                wrong += 1
                line = text.count("\n", 0, snippet.start()) + 1
                changes = list(unified_diff(snippet["answer"].splitlines(), answer.splitlines(), lineterm="", n=0))
                print(f"{path}:{line}", snippet["code"].rstrip(), *changes[3:], runner.last_error, sep="\n")

lacking = signatures.lacking({name for name, *_ in spark.sql("SHOW FUNCTIONS").collect()})
for signature in lacking:
    print(f"pyspark.sql.functions lacks {signature}")

print(f"{checked - wrong} of {checked} snippets give their recorded answers")
assert checked and not wrong and not lacking
