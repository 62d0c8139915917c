"""Plays lesson.txt in Lakeloom, and prints each line whose answer is not the recorded one."""

from pathlib import Path

from play import ARROW, play

from pyspark.sql import SparkSession


def agree(recorded: str, ours: str) -> bool:
    """Each engine has its own words for an error."""
    return recorded == ours or (recorded.startswith("error ") and ours.startswith("error "))


lesson = Path("lesson.txt").read_text(encoding="utf-8")
for line, played in zip(lesson.splitlines(), play(SparkSession.active(), lesson, "Files/here")):
    question, _, recorded = line.partition(ARROW)
    _, _, ours = played.partition(ARROW)
    if not agree(recorded, ours):
        print(f"{question}\n  Spark: {recorded}\n  ours:  {ours}")
