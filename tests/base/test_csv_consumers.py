"""CSV as pandas and sqlite3 read it: the same counts and names as in JSON."""

import json
import subprocess

import pandas
import pytest

from harness import count_of, event_of, leadsamp, report

pytestmark = [pytest.mark.peers, pytest.mark.unsanitized]
THREADS = ['a,"b";c', "two\nlines", "größe"]
EVENTS = ["task-clock", "page-faults"]


def by_pandas(path):
    sums = pandas.read_csv(path).groupby("comm", dropna=False)[EVENTS].sum()
    assert all(kind == "int64" for kind in sums.dtypes)
    return sums.reset_index().to_dict("records")


def by_sqlite(path):
    sums = ", ".join(f'sum("{event}") as "{event}"' for event in EVENTS)
    done = subprocess.run(["sqlite3", "-json", ":memory:", f".import --csv {path} rows",
                           f"select comm, {sums} from rows group by comm"],
                          capture_output=True, check=True)
    assert not done.stderr
    return json.loads(done.stdout)


@pytest.mark.parametrize("read", [by_pandas, by_sqlite])
@pytest.mark.parametrize("command", [["script"], ["report", "--sort", "comm,symbol"]], ids=min)
def test_a_consumer_finds_the_counts_of_each_thread(workload, command, read):
    leadsamp("record", "-q", "-g", "-e", "{task-clock,page-faults}:S", "--",
             workload("named_threads.c"), *THREADS)
    leadsamp(*command, "--format", "csv", "-o", "rows.csv")
    rows, truth = read("rows.csv"), report("--sort", "comm")
    for event in EVENTS:
        sums = {row["comm"]: row[event] for row in rows}
        assert sum(sums.values()) == event_of(truth, event)["total"]
        for name in THREADS:
            assert sums[name] == count_of(truth, event, comm=name) > 0
