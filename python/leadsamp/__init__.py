"""Reads leadsamp recordings and perf.data files as Arrow tables.

    run = leadsamp.open("leadsamp.data")
    pyarrow.table(run.readouts(comm="worker"))
    pyarrow.table(run.report(sort=["symbol"]))
"""

import functools
import glob
import importlib
import os
from types import ModuleType
from typing import Any, Iterable, Optional, Union

from . import _library
from ._library import Error, Event, Finding

__all__ = ["Error", "Event", "Finding", "Recording", "Table", "open"]

Names = Union[str, Iterable[str], None]
Ids = Union[int, str, Iterable[Union[int, str]], None]


class Table:
    """Rows for any consumer of Arrow's stream interface. Each one reads them anew.

    `findings` is what to know before trusting them. The schema's metadata has the same.
    """

    def __init__(self, function: str, path: str, options: dict[str, Any]) -> None:
        self._open = functools.partial(_library.open_stream, function, path,
                                       _library.options_of(options))
        # Opened now, so that a mistake is raised where it was made.
        self._unused, metadata = self._open()
        self.findings = [Finding(one["code"], one["message"]) for one in metadata["findings"]]

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        capsule, self._unused = self._unused, None
        return capsule or self._open()[0]


class Recording:
    """One file. One that was cut short or damaged opens, and `findings` says so."""

    def __init__(self, path: Union[str, "os.PathLike[str]"]) -> None:
        self.path = os.path.abspath(path)
        if os.path.isdir(self.path) and glob.glob(os.path.join(glob.escape(self.path), "*.data")):
            raise Error(f"{self.path} is a folder; open each of its *.data files, or load them "
                        "all with leadsamp.spark")
        Table("leadsamp_readouts", self.path, {"schema_only": True})

    @functools.cached_property
    def _account(self) -> tuple[list[Event], list[Finding]]:
        return _library.account(self.path)

    @property
    def events(self) -> list[Event]:
        """Each event with its ledger: total = sampled + gap + tail."""
        return self._account[0]

    @property
    def findings(self) -> list[Finding]:
        """Those of the whole file. A table has its own, which depend on what was asked."""
        return self._account[1]

    def readouts(self, *, columns: Names = None, members: bool = False, time: Optional[str] = None,
                 pid: Ids = None, tid: Ids = None, cpu: Ids = None, comm: Names = None,
                 region: Names = None, symbols: Names = None, dsos: Names = None,
                 focus: Names = None, ignore: Names = None, hide: Names = None,
                 own_code: bool = False, where: Names = None, critical_path: bool = False,
                 slower_than: Optional[str] = None, during: Names = None) -> Table:
        """The rows of `leadsamp script`, in time order.

        `columns` names those to keep. The rest are the command's flags, as in time="1s,2s".
        Some fields, such as cmdline, are there only if `columns` names them.

        An event's column is for sums by time or task. For sums by function, set `members` and add
        up `weight` by `event`: in a `blended` row, the members' counts may be other code's.
        """
        return self._table("leadsamp_readouts", **locals())

    def report(self, *, columns: Names = None, sort: Names = None, metrics: Names = None,
               event: Optional[str] = None, time_quantum_ns: Optional[int] = None,
               children: bool = False, tree: bool = False, inlined: bool = False,
               time: Optional[str] = None, pid: Ids = None, tid: Ids = None, cpu: Ids = None,
               comm: Names = None, region: Names = None, symbols: Names = None, dsos: Names = None,
               focus: Names = None, ignore: Names = None, hide: Names = None,
               own_code: bool = False, where: Names = None, limit: Optional[int] = None,
               critical_path: bool = False,
               slower_than: Optional[str] = None, during: Names = None) -> Table:
        """The rows of `leadsamp report`. `columns` names those to keep; the rest are its flags."""
        return self._table("leadsamp_report", **locals())

    def _table(self, function: str, /, **arguments: Any) -> Table:
        del arguments["self"]
        return Table(function, self.path, arguments)


def open(path: Union[str, "os.PathLike[str]"]) -> Recording:
    """Raises Error, with the cause, if the file cannot be read."""
    return Recording(path)


def __getattr__(name: str) -> ModuleType:
    """leadsamp.spark needs pyspark, so it is imported only when it is used."""
    if name != "spark":
        raise AttributeError(f"module 'leadsamp' has no attribute '{name}'")
    return importlib.import_module("leadsamp.spark")
