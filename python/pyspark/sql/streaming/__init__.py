"""A notebook's own streams. None runs in the background: each catches up when its rows may be looked at."""

from ...errors import StreamingQueryException
from ..reader import DataStreamReader
from .listener import StreamingQueryListener
from .manager import StreamingQueryManager
from .query import StreamingQuery
from .readwriter import DataStreamWriter

__all__ = [
    "DataStreamReader",
    "DataStreamWriter",
    "StreamingQuery",
    "StreamingQueryException",
    "StreamingQueryListener",
    "StreamingQueryManager",
]
