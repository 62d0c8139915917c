"""Fabric's utilities, which a notebook also has without an import. See docs/guide/python.md."""

from _lakeloom.notebook.utilities import notebookutils as mssparkutils

__all__ = ["env", "fs", "lakehouse", "mssparkutils", "notebook"]

env = mssparkutils.env
fs = mssparkutils.fs
lakehouse = mssparkutils.lakehouse
notebook = mssparkutils.notebook
