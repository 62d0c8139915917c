"""The module that Matplotlib imports as its backend. Nothing else does."""

from importlib import import_module

from .figures import show

__all__ = ["FigureCanvas", "show"]

FigureCanvas = import_module("matplotlib.backends.backend_agg").FigureCanvasAgg
