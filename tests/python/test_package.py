"""The Python package, with the pyarrow, pandas, DuckDB and Spark of conda-forge."""

import json
import os
import re
import subprocess
import sys
from collections import Counter
from pathlib import Path

import pytest

from harness import BUILD, ROOT, TESTS, leadsamp, report, run, script
from hostile import NAMES, inert
from peers import ARROW_PACKAGES
from recording import Recording
from simulated import Simulation, flags_for

pytestmark = [pytest.mark.peers, pytest.mark.unsanitized]


@pytest.fixture
def python(conda):
    """Runs a program, and returns its `result`."""
    program = conda(*ARROW_PACKAGES) / "bin/python"

    def evaluate(text):
        environment = {**os.environ, "PYTHONPATH": str(ROOT / "python"),
                       "SPARK_LOCAL_IP": "127.0.0.1",
                       "LD_LIBRARY_PATH": str(BUILD), "PYSPARK_PYTHON": str(program),
                       "PYTHONDONTWRITEBYTECODE": "1", "SPARK_SCALA_VERSION": "2.13"}
        Path("program.py").write_text(f"import json, leadsamp, pyarrow\n{text}\n"
                                      "print(json.dumps(result, default=str))")
        return json.loads(run(program, "program.py", env=environment, timeout=600).splitlines()[-1])

    return evaluate


def blending(path="leadsamp.data", samples=2000, whole=True):
    made = Recording("{cycles,instructions,absent}:S,page-faults", call_graph=1)
    made.events[2].unavailable = "no such counter"
    for number in range(samples):
        made.sample("steady" if number < samples // 2 else "ab"[number % 2],
                    [1000, 2000 + number % 7, 0],
                    ["main"], tid=70 + number // 500)
    made.sample("touch", [97], event="page-faults")
    made.gap([50, 60, 0])
    return (made.end(totals={"cycles": 1001 * samples}) if whole else made).write(path)


def alternating(path="leadsamp.data"):
    """The clock only ever samples compute, and all the faults are touch's."""
    made = Recording("{task-clock,page-faults},cycles")
    for _ in range(200):
        made.sample("touch", [20], event="page-faults")
        made.sample("compute", [1000, 20])
    made.sample("compute", [7], event="cycles")
    return made.end(totals={"page-faults": 4003}, coverage=0.5).write(path)


def totals_of(path):
    return {event["name"]: event["total"] for event in report(path, status=None)["events"]}


def test_own_code_reaches_readouts_and_reports(python):
    made = Recording(call_graph=1)
    made.sample(made.function("read", "/lib/libc.so.6"), [7], ["load"])
    made.end().write()
    assert python("run = leadsamp.open('leadsamp.data')\n"
                  "result = [pyarrow.table(ask(own_code=True))['symbol'].to_pylist()\n"
                  "          for ask in (run.readouts, run.report)]") == [["load"], ["load"]]


def test_the_critical_path_reaches_readouts_and_reports(python):
    made = Recording(waits=True)
    made.wait("read", 5000)
    made.end().write()
    assert python("run = leadsamp.open('leadsamp.data')\n"
                  "tables = [pyarrow.table(ask(critical_path=True))\n"
                  "          for ask in (run.readouts, run.report)]\n"
                  "result = [sum(filter(None, table['critical-time'].to_pylist()))\n"
                  "          for table in tables]") == [5000, 5000]


@pytest.mark.parametrize("flags, options", [
    ([], ""),
    (["--hide", "a"], "hide='a'"),
    (["--tid", "71", "--hide", "a", "--time", "0.1s,"], "tid=71, hide=['a'], time='0.1s,'")])
def test_readouts_are_the_rows_of_script(python, flags, options):
    blending()
    rows = python("run = leadsamp.open('leadsamp.data')\n"
                  f"result = pyarrow.table(run.readouts({options})).to_pylist()")
    lines = script(*flags)
    whole, blended = ({row["symbol"] for row in report(*some)["rows"] if row["blended"]}
                      for some in ([], flags))
    assert len(rows) == len(lines) and whole == {"a", "b"}
    for row, line in zip(rows, lines):
        keys = "kind cause time_ns cpu pid tid comm event symbol object stack".split()
        assert {key: row[key] for key in keys} == {key: line.get(key) for key in keys}
        assert {name: row[name] for name in line["counts"]} == line["counts"]
        assert row["ip"] == (line["ip"] and int(line["ip"], 16))
        assert row["blended"] == (row["symbol"] in blended)
    assert rows[0]["wall_time"].startswith("2023-11-14 22:13:20")


def test_members_place_what_the_leaders_rows_blend(python):
    alternating()
    rows, codes = python("""
run = leadsamp.open('leadsamp.data')
result = pyarrow.table(run.readouts(members=True)).to_pylist(), [
    [finding.code for finding in run.readouts(**options).findings].count('blended')
    for options in ({}, dict(columns='page-faults', symbols='compute'),
                    dict(columns=['tid', 'page-faults']),
                    dict(columns=['event', 'symbol', 'weight'], members=True))]""")
    assert codes == [1, 0, 0, 0]
    assert [row["kind"] for row in rows] == [line["kind"] for line in script("--members")]
    assert sum(row["page-faults"] or 0 for row in rows) == 4003
    weights = Counter()
    for row in rows:
        assert row["blended"] == (row["kind"] == "sample" and row["event"] == "task-clock")
        weights[row["symbol"], row["event"]] += row["weight"] or 0
    assert +weights == {(row["symbol"], event): count for row in report()["rows"]
                        for event, count in row["counts"].items() if count and row["object"]}
    assert weights["touch", "page-faults"] == 4000


def test_a_table_has_the_findings_of_its_query(python):
    blending(), alternating("half.data")
    cases = [("leadsamp.data", [], "blended"), ("leadsamp.data", ["--pid", 1], "few-samples"),
             ("half.data", [], "multiplexed")]
    results = python("""
whole, half = map(leadsamp.open, ['leadsamp.data', 'half.data'])
result = [[(table.findings, json.loads(pyarrow.table(table).schema.metadata[b'leadsamp']))
           for table in (run.report(**options), run.readouts(columns='tid', **options))]
          for run, options in [(whole, {}), (whole, dict(pid=1)), (half, {})]]""")
    for (path, flags, code), tables in zip(cases, results, strict=True):
        known = report(path, *flags)
        for findings, metadata in tables:
            assert code in dict(findings)
            assert findings == [[one["code"], one["message"]] for one in metadata["findings"]]
            assert [one for one, _ in findings] == [one["code"] for one in known["findings"]]
            for event, expected in zip(metadata["events"], known["events"], strict=True):
                assert all(event[key] == expected[key] for key in ("name", "unit", "coverage"))


def test_a_capsule_owns_its_stream(python):
    blending()
    assert python("""
import os
def open_files():
    return len(os.listdir('/proc/self/fd'))
run, before = leadsamp.open('leadsamp.data'), open_files()
capsule = run.readouts().__arrow_c_stream__()
result = [pyarrow.RecordBatchReader._import_from_c_capsule(capsule).read_all().num_rows]
table = run.readouts()
for _ in range(3):
    try:
        int(table.__arrow_c_stream__())  # it is dropped while the exception is on its way
    except TypeError:
        result.append(open_files() - before)
""") == [len(script()), 0, 0, 0]


def test_a_report_has_the_rows_of_report(python):
    blending()
    rows = python("result = pyarrow.table(leadsamp.open('leadsamp.data').report("
                  "sort=['tid', 'symbol'], children=True, metrics='m=cycles/2')).to_pylist()")
    expected = report("--sort", "tid,symbol", "--children", "--metric", "m=cycles/2")["rows"]
    for row, known in zip(rows, expected, strict=True):
        cells = {**known["counts"], **known["metrics"],
                 "inclusive.cycles": known["inclusive"]["cycles"],
                 **{key: known[key] for key in ("tid", "symbol", "blended")}}
        assert {key: row[key] for key in cells} == pytest.approx(cells, rel=1e-14)


def test_totals_through_pandas_duckdb_and_parquet(python, workload):
    leadsamp("record", "-g", "-e", "{task-clock,page-faults}", "-c", "20us", workload("divide.c"),
             10**7)
    assert python("""
import duckdb, pandas, pyarrow.parquet
run = leadsamp.open('leadsamp.data')
rows = run.readouts()
pyarrow.parquet.write_table(pyarrow.table(rows), 'rows.parquet')
pyarrow.table(rows).validate(full=True)
sums = 'select sum("task-clock"), sum("page-faults") from '
result = [[event.total for event in run.events], duckdb.sql(sums + 'rows').fetchone(),
          duckdb.sql(sums + '"rows.parquet"').fetchone(),
          pyarrow.table(rows).to_pandas()[['task-clock', 'page-faults']].sum().tolist()]
""") == [list(totals_of("leadsamp.data").values())] * 4


def test_sums_by_name_over_batches_with_different_dictionaries(python):
    made = Recording("cycles")
    for name, rows in ("a", 40_000), ("b", 26_000), ("c", 10):
        place = made.function(name)
        for _ in range(rows):
            made.sample(place, [1])
    made.end().write()
    assert python("""
import duckdb, pyarrow.parquet
rows = leadsamp.open('leadsamp.data').readouts()
table = pyarrow.table(rows)
assert table['symbol'].num_chunks == 2
pyarrow.parquet.write_table(table, 'rows.parquet')
sums = table.unify_dictionaries().group_by('symbol').aggregate([('cycles', 'sum')])
result = [dict(zip(sums['symbol'].to_pylist(), sums['cycles_sum'].to_pylist())),
          table.to_pandas().groupby('symbol')['cycles'].sum().to_dict()]
for source in 'rows', '"rows.parquet"':
    result += [dict(duckdb.sql(f'select symbol, sum(cycles) from {source} group by 1').fetchall())]
""") == [{"a": 40_000, "b": 26_000, "c": 10}] * 4


def test_hostile_names_are_valid_text(python):
    made = Recording("cycles")
    for name in NAMES:
        made.sample(name, [1])
    made.end().write()
    assert python("table = pyarrow.table(leadsamp.open('leadsamp.data').readouts())\n"
                  "table.validate(full=True)\n"
                  "result = table['symbol'].to_pylist()") == [inert(name) for name in NAMES]


def test_an_event_does_not_take_another_columns_name(python):
    made = Recording("{cpu,Symbol,blended,stack,file,samples.cpu}:S")
    made.sample("main", [1, 2, 3, 4, 5, 6], cpu=9)
    made.end().write()
    for row in python("""
run = leadsamp.open('leadsamp.data')
result = [[(name, column[0].as_py()) for name, column in zip(table.column_names, table.columns)]
          for table in map(pyarrow.table, [run.readouts(), run.report(sort='cpu,symbol')])]"""):
        assert len({name.lower() for name, _ in row}) == len(row)
        cells = {"cpu": 9, "cpu#2": 1, "symbol": "main", "Symbol#2": 2, "blended#2": 3}
        assert dict(row).items() >= cells.items()


def test_bad_input_raises_the_librarys_message(python):
    blending()
    Path("text.data").write_text("no recording, but long enough to be one")
    mistakes = {
        "leadsamp.open('text.data')": "Error: .*text.data",
        "leadsamp.open('.')": r"Error: .* folder; open each of its \*.data",
        "leadsamp.open('leadsamp.data' + chr(0))": "ValueError: path",
        "run.readouts(time='soon')": "Error: .*FROM,TO",
        "run.readouts(columns='sybmol')": "Error: .*sybmol",
        "run.report(sort='colour')": "Error: .*colour",
        "run.readouts(pid=[])": "ValueError: pid is empty",
        "run.readouts(thread=1)": "TypeError: .*thread",
        "run.readouts(sort='symbol')": "TypeError: .*sort",
        "run.readouts(time=1)": "TypeError: time must be a str",
        "run.readouts(time=0)": "TypeError: time must be a str",
        "run.readouts(comm=b'w')": "TypeError: comm must be a str",
        "run.readouts(comm='w' + chr(0))": "ValueError: comm",
        "run.readouts(pid=b'7')": "TypeError: pid must be an int",
        "run.readouts(cpu=True)": "TypeError: cpu must be an int",
        "run.report(event=1)": "TypeError: event must be a str",
        "run.report(tree='no')": "TypeError: tree must be True or False",
        "run.report(time_quantum_ns=-1)": "ValueError: time_quantum_ns must be above 0",
    }
    said = python(f"""
result, run = [], leadsamp.open('leadsamp.data')
for mistake in {list(mistakes)}:
    try:
        eval(mistake)
    except Exception as error:
        result.append(type(error).__name__ + ': ' + str(error))
""")
    for message, pattern in zip(said, mistakes.values(), strict=True):
        assert re.match(pattern, message)


def test_ten_times_the_readouts_stream_in_the_same_memory(python, workload):
    megabytes = []
    for faults in 150_000, 1_500_000:
        leadsamp("record", "-e", "page-faults", "-c", 1, "-m", "16M", workload("faults.c"), faults)
        rows, kilobytes = python("""
import resource
stream = pyarrow.RecordBatchReader.from_stream(leadsamp.open('leadsamp.data').readouts())
result = sum(map(len, stream)), resource.getrusage(resource.RUSAGE_SELF).ru_maxrss""")
        assert rows > faults / 2
        megabytes.append(kilobytes / 1024)
    assert megabytes[1] < megabytes[0] + 16


def test_the_example_of_the_docs(python):
    blending()
    example, = re.findall(r"```python\n(.*?cpi.*?)```",
                          (ROOT / "docs/reference/libraries.md").read_text(), re.S)
    assert python(example + "result = cpi.iloc[0]") == pytest.approx(0.5, abs=0.01)
    assert Path("cpi.png").read_bytes().startswith(b"\x89PNG")


def test_spark_takes_own_code_as_an_option(python):
    made = Recording(call_graph=1)
    made.sample(made.function("read", "/lib/libc.so.6"), [7], ["load"])
    made.end().write()
    assert python("import leadsamp.spark\n"
                  "result = [leadsamp.spark.readouts('leadsamp.data', {'own_code': word},\n"
                  "    ['symbol'], schema_only=False)[0].read_all()['symbol'].to_pylist()\n"
                  "    for word in (' True', 'false')]") == [["load"], ["read"]]


def test_spark_takes_the_critical_path_as_an_option(python):
    made = Recording(waits=True)
    made.wait("read", 5000)
    made.end().write()
    assert python("import leadsamp.spark\n"
                  "rows = leadsamp.spark.readouts('leadsamp.data', {'critical_path': 'True'},\n"
                  "    ['critical-time'], schema_only=False)[0].read_all()\n"
                  "result = sum(filter(None, rows['critical-time'].to_pylist()))") == 5000


def test_spark_with_two_executors(python):
    for host in "ab":
        Path(host).mkdir()
    paths = [blending("a/1.data"), blending("b/2.data", 3000)]
    Path("b/old.data").write_bytes((TESTS / "data/version-1.data").read_bytes())
    blending("cut.data", whole=False)
    alternating("half.data")
    result = python("""
import os
os.dup2(os.open('driver.log', os.O_WRONLY | os.O_CREAT), 2)
from pyspark.sql import SparkSession, functions
spark = (SparkSession.builder.master('local-cluster[2,1,1024]').config('spark.ui.enabled', False)
         .config('spark.driver.host', '127.0.0.1').config('spark.worker.ui.port', 0)
         .config('spark.sql.python.filterPushdown.enabled', True).getOrCreate())
spark.dataSource.register(leadsamp.spark.Source)
def load(*paths, **options):
    return spark.read.format('leadsamp').options(**options).load([*map(os.path.abspath, paths)])
rows, two = load('*/*.data'), load('a', 'b/2.data', columns='tid,cycles')
result = dict(
    sums={row[0]: row[1:] for row in rows.groupBy('file').agg(
        *map(functions.sum, ['cycles', 'instructions']), functions.min('wall_time')).collect()},
    partitions=rows.rdd.getNumPartitions(),
    executors=spark._jsc.sc().getExecutorMemoryStatus().size() - 1,
    thread=two.where('tid = 71').groupBy().sum('cycles').first()[0],
    after_a_filter=two.union(two.where('tid = 72')).count(),
    weights=load('half.data', members=True, tid='70,71', columns='event,symbol,weight,findings')
        .where("event = 'page-faults'").groupBy('symbol', 'findings').sum('weight').collect(),
    kept=load('cut.data', damaged='keep').where('not complete').count())
try:
    load('a', 'cut.data').count()
except Exception as error:
    result['error'] = str(error)
""")
    for path in paths:
        cycles, instructions, began = result["sums"][str(Path(path).resolve())]
        assert [cycles, instructions] == list(totals_of(path).values())[:2]
        assert began.startswith("2023-11-1")
    assert (result["partitions"], result["executors"], result["thread"]) == (3, 2, 2 * 500 * 1000)
    assert result["after_a_filter"] == sum(len(script(path)) for path in paths) + 2 * 500
    assert result["weights"] == [["touch", "multiplexed", 4000]]
    assert re.search(r"multiplexed in 1 of 1 files, as .*half", Path("driver.log").read_text())
    assert result["kept"] == len(script("cut.data", status=3))
    assert re.search(r"cut\.data: .*damaged=keep", result["error"])


def test_pip_installs_it_from_a_git_url(tmp_path):
    source = tmp_path / "source"
    run("git", "init", "-q", source)
    subprocess.run(f"tar -C {ROOT} --exclude=./build --exclude=./.git -c . | tar -C {source} -x",
                   shell=True, check=True)
    git = "git", "-C", source, "-c", "user.name=test", "-c", "user.email=test@example.org"
    run(*git, "add", "-A")
    run(*git, "commit", "-qm", "A copy")
    environment = {"PATH": os.environ["PATH"], "CFLAGS": "-O0"}
    run(sys.executable, "-m", "pip", "install", "--no-index", "--no-build-isolation",
        "--target=site",
        f"git+file://{source}#subdirectory=python", env=environment)
    blending()
    program = "import leadsamp; print(leadsamp.open('leadsamp.data').events[0].total)"
    assert run(sys.executable, "-c", program, env={"PYTHONPATH": "site"}) == "2002000\n"


def test_both_tables_have_the_totals_of_report_under_any_filter(python):
    questions, expected = [], []
    for seed in range(12):
        simulation = Simulation(seed)
        path = simulation.made.write(f"{seed}.data")
        by_calls = [simulation.call_filters() for _ in range(3 * simulation.regions)]
        for filters in {}, simulation.filters(), simulation.filters(), *by_calls:
            events = report(path, *flags_for(filters), status=None)["events"]
            totals = {each["name"]: each["total"] for each in events[:len(simulation.made.events)]}
            questions.append((path, filters, list(totals)))
            expected.append([totals] * 3)
    assert expected == python(f"""
result = []
for path, filters, names in {questions!r}:
    run = leadsamp.open(path)
    tables = (run.readouts(**filters), run.readouts(members=True, **filters),
              run.report(sort="comm,symbol", **filters))
    result.append([{{name: sum(filter(None, pyarrow.table(table)[name].to_pylist()))
                    for name in names}} for table in tables])
""")


def test_fields_that_the_recording_declares(python):
    made = Recording(fields={"ret": "integer", "path": "text"}, processes=True)
    job = made.process(70, "app --key")
    for count, values in (1, {"ret": -2, "path": "/a"}), (2, {"ret": 5, "path": "/b"}), (4, {}):
        made.sample("read", [count], values=values, process=job)
    made.end().write()
    usual, asked, summed = python("""
run = leadsamp.open("leadsamp.data")
result = [pyarrow.table(rows).to_pydict() for rows in (
    run.readouts(), run.readouts(columns=["cmdline", "path"], where="ret < 0"),
    run.report(sort="ret", where=["path ~ /*"], limit=1, columns=["ret", "task-clock", "other"]))]
""")
    assert (usual["ret"], usual["path"]) == ([-2, 5, None], ["/a", "/b", None])
    assert "cmdline" not in usual and asked == {"cmdline": ["app --key"], "path": ["/a"]}
    assert summed == {"ret": [5, None], "task-clock": [2, 1], "other": [False, True]}
