"""The module of Lakeflow and Spark Declarative Pipelines. See docs/guide/python.md."""

from _lakeloom.pipeline import *  # noqa: F403
