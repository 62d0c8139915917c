"""`dbutils.notebook.entry_point`, the way by which courses find the user's name and the notebook's path."""

from __future__ import annotations

import json
import posixpath
from typing import NoReturn

from .. import engine, places
from ..problems import Problem
from .utility import Utility

#: What stands for the ids of a workspace and a cluster, as there is neither.
_LOCAL = "local"


class Option:
    """Scala's optional value."""

    def __init__(self, value: str | None) -> None:
        self._value = value

    def get(self) -> str:
        if self._value is None:
            raise Problem("not_found", "there is no workspace, and so no such value", ["use `getOrElse`"])
        return self._value

    def getOrElse(self, default: object) -> object:
        return default if self._value is None else self._value

    def isDefined(self) -> bool:
        return self._value is not None

    def isEmpty(self) -> bool:
        return self._value is None

    def toString(self) -> str:
        return "None" if self._value is None else f"Some({self._value})"

    __repr__ = toString


class Tags:
    """Scala's map."""

    def __init__(self, values: dict[str, str]) -> None:
        self._values = values

    def get(self, key: str) -> Option:
        return Option(self._values.get(key))

    def apply(self, key: str) -> str:
        return self.get(key).get()

    def contains(self, key: str) -> bool:
        return key in self._values


class EntryPoint(Utility):
    """Each of `getDbutils().notebook().getContext()` is this one object."""

    def _itself(self) -> EntryPoint:
        return self

    getDbutils = notebook = getContext = _itself

    def userName(self) -> Option:
        return Option(engine.ask("conf")["user"])

    def notebookPath(self) -> Option:
        place = places.here()
        path = posixpath.splitext(place.path)[0] if place else "notebook"
        return Option(f"/Users/{self.userName().get()}/{path}")

    def _local(self) -> Option:
        return Option(_LOCAL)

    clusterId = workspaceId = notebookId = _local

    def _nothing(self) -> Option:
        return Option(None)

    browserHostName = currentRunId = jobId = jobName = _nothing

    def apiToken(self) -> NoReturn:
        raise Problem("unsupported", "there is no workspace, and so no REST API to call")

    apiUrl = apiToken

    def tags(self) -> Tags:
        return Tags(self._tags())

    def _tags(self) -> dict[str, str]:
        return {"user": self.userName().get(), "clusterId": _LOCAL, "orgId": _LOCAL}

    def toJson(self) -> str:
        path = {"notebook_path": self.notebookPath().get()}
        return json.dumps({"tags": self._tags(), "extraContext": path, "attributes": self._tags() | path})

    safeToJson = toJson
