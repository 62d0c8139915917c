"""Delta Live Tables' module. See docs/guide/python.md."""

from _lakeloom.pipeline import *  # noqa: F403
