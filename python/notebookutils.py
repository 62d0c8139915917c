"""Fabric's utilities, which a notebook also has without an import. See docs/guide/python.md."""

from _lakeloom.notebook.utilities import notebookutils as mssparkutils

__all__ = ["fs", "lakehouse", "mssparkutils", "notebook"]

fs, lakehouse, notebook = mssparkutils.fs, mssparkutils.lakehouse, mssparkutils.notebook
