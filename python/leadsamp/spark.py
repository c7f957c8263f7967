"""The readouts of many recordings as a Spark data source, with a partition for each file.

    spark.dataSource.register(leadsamp.spark.Source)
    spark.read.format("leadsamp").option("tid", "71,72").load("runs/*/*.data")

Its options are those of `Recording.readouts`, and `damaged`. A file that is not whole fails the job
by name, unless `damaged` is "keep"; its rows then have `complete` false. The column `findings` has
the codes of each file's findings, whose messages are warnings.
"""

import glob
import json
import os
import warnings
from typing import Any, Iterator

import pyarrow
from pyspark.sql.datasource import DataSource, DataSourceReader, InputPartition
from pyspark.sql.pandas.types import from_arrow_schema, to_arrow_schema
from pyspark.sql.types import StructType

import leadsamp
from leadsamp._library import FILTERS

OWN_FIELDS = [pyarrow.field("file", pyarrow.string()), pyarrow.field("complete", pyarrow.bool_()),
              pyarrow.field("findings", pyarrow.string())]


def find_files(options: dict[str, str]) -> list[str]:
    found: list[str] = []
    for pattern in json.loads(options["paths"]) if "paths" in options else [options["path"]]:
        matches = glob.glob(os.path.join(pattern, "*.data") if os.path.isdir(pattern) else pattern)
        if not matches:
            raise leadsamp.Error(f"no recording matches {pattern}")
        found += map(os.path.abspath, matches)
    return sorted(set(found))


def readouts(path: str, options: dict[str, str], columns: list[str], *,
             schema_only: bool) -> tuple[Any, list[leadsamp.Finding]]:
    """With `schema_only`, no readouts are decoded, and the columns that it lacks are left out."""
    switches = {name: options.get(name, "false").strip().lower()
                for name in ("members", "own_code", "critical_path")}
    table = leadsamp.Table("leadsamp_readouts", path, {
        **{name: options.get(name) for name in (*FILTERS, "where", "slower_than", "during")},
        "columns": columns or None,
        **{name: {"true": True, "false": False}.get(word, word) for name, word in switches.items()},
        "schema_only": schema_only})
    return pyarrow.RecordBatchReader.from_stream(table), table.findings


def plain_type(kind: Any) -> Any:
    """Spark has no dictionaries, no unsigned numbers and no nanoseconds."""
    if pyarrow.types.is_list(kind):
        return pyarrow.list_(pyarrow.string())
    if pyarrow.types.is_dictionary(kind):
        return pyarrow.string()
    if pyarrow.types.is_timestamp(kind):
        return pyarrow.timestamp("us", "UTC")
    return pyarrow.int64() if kind == pyarrow.uint64() else kind


class Source(DataSource):
    @classmethod
    def name(cls) -> str:
        return "leadsamp"

    def schema(self) -> StructType:
        """The columns of all the files. Where a file lacks one, its rows have null."""
        names = [name.strip() for name in self.options.get("columns", "").split(",") if name]
        files = find_files(self.options)
        fields = {field.name: field for field in OWN_FIELDS}
        messages: dict[str, dict[str, str]] = {}
        for path in files:
            stream, findings = readouts(path, self.options, names, schema_only=True)
            fields |= {one.name: one.with_type(plain_type(one.type)) for one in stream.schema}
            for code, message in findings:
                messages.setdefault(code, {}).setdefault(path, message)
        for name in set(names) - set(fields):
            stream, _ = readouts(files[0], self.options, [], schema_only=True)
            known = dict.fromkeys([*fields, *stream.schema.names])
            raise leadsamp.Error(f"there is no column '{name}'; choose from {' '.join(known)}")
        for code, by_path in messages.items():
            path, message = next(iter(by_path.items()))
            warnings.warn(f"{code} in {len(by_path)} of {len(files)} files, as {path}: {message}")
        return from_arrow_schema(pyarrow.schema(fields[name] for name in names or fields))

    def reader(self, schema: StructType) -> DataSourceReader:
        return Reader(self.options, to_arrow_schema(schema))


class Reader(DataSourceReader):
    """No pushFilters(): Spark keeps the reader of one query for the DataFrame's later ones."""

    def __init__(self, options: dict[str, str], schema: Any) -> None:
        self.options = options
        self.schema = schema

    def partitions(self) -> list[InputPartition]:
        return [InputPartition(path) for path in find_files(self.options)]

    def read(self, partition: InputPartition) -> Iterator[Any]:
        path = partition.value
        names = readouts(path, self.options, self.schema.names, schema_only=True)[0].schema.names
        stream, findings = readouts(path, self.options, names or ["kind"], schema_only=False)
        flaws = [one.message for one in findings if one.code in ("incomplete", "damaged")]
        if flaws and self.options.get("damaged", "").strip().lower() != "keep":
            raise leadsamp.Error(f"{path}: {flaws[0]}. The option damaged=keep reads the rest")
        for code, message in findings:
            warnings.warn(f"{code} in {path}: {message}")
        constants = {"file": path, "complete": not flaws,
                     "findings": ",".join(sorted({one.code for one in findings}))}
        for batch in stream:
            yield pyarrow.record_batch([
                batch[field.name].cast(field.type, safe=False) if field.name in names
                else pyarrow.repeat(pyarrow.scalar(constants.get(field.name), field.type),
                                    len(batch))
                for field in self.schema], schema=self.schema)
