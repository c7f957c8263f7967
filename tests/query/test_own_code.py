"""--own-code gives the counts of system code to the program's own, in every reader."""

import os

import pytest

from harness import TESTS, count_of, leadsamp, report, run, script
from recording import APP, Recording

LIB = "/usr/lib/x86_64-linux-gnu"
RUST = "_ZN4core3fmt5write17h0123456789abcdefE"


def owner(name, path=APP, others=()):
    """The row that gets a sample in that function, in a recording that names `others` too."""
    made = Recording(call_graph=1)
    for other in others:
        made.function(*other)
    made.sample(made.function(name, path), [7], [made.function("caller", "/srv/caller")])
    return report("--own-code", made.end().write())["rows"][0]["symbol"]


@pytest.mark.quick
@pytest.mark.parametrize("is_own, name, path, others", [
    (False, "deflate", f"{LIB}/libz.so.1", []),
    (False, "memcpy", "/opt/conda/lib/libc.so.6", []),
    (True, "parse", "/usr/local/lib/libmine.so", []),
    (True, "_bt_compare", "/usr/lib/postgresql/15/bin/postgres", []),
    (True, "exec_stmt", "/usr/lib/postgresql/15/lib/plpgsql.so", []),
    (True, "__redisAppendCommand", "/usr/bin/redis-server", []),
    (False, "Curl_perform", f"{LIB}/libcurl.so.4", []),
    (True, "Curl_perform", f"{LIB}/libcurl.so.4", [("main", "/usr/bin/curl")]),
    (True, "_PyEval_EvalFrameDefault", "/usr/bin/python3.11", []),
    (False, "_PyEval_EvalFrameDefault", "/usr/bin/python3.12", [("py::f:/srv/a.py", "[anon]")]),
    (False, "py::dumps:/usr/lib/python3.12/json/__init__.py", "[anon]", []),
    (True, "py::get:/usr/lib/python3/dist-packages/web.py", "[anon]", []),
    (False, "void java.util.HashMap.resize()", "[anon]", []),
    (True, "void Shop.sell(java.lang.String)", "[anon]", [("Interpreter", "[anon]")]),
    (False, "v8::Run", "/usr/bin/node", [("JS:*leaf /srv/a.js:3:14", "[anon]")]),
    (False, "C2 Runtime new_array", "[anon]", [("void Shop.main(java.lang.String[])", "[anon]")]),
    (False, "_new_instance_Java", "[anon]", [("Interpreter", "[anon]")]),
    (False, "int jdk.internal.util.ArraysSupport.mismatch(int)", "[anon]", []),
    (False, "int kotlin.text.StringsKt.indexOf(int)", "[anon]", []),
    (True, "java.lang.String Shop.name(int, java.util.List)", "[anon]", []),
    (True, "read_blob", APP, []),
    (False, "Eval:~ node:internal/main/run_main_module:1:1", "[anon]", []),
    (False, "JS:*'join node:path:1:1", "[anon]", []),
    (True, "read", APP, []),
    (True, "__pyx_solve", APP, [("__memcpy_chk@plt",)]),
    (False, "read", APP, [("__libc_start_main",)]),
    (False, "_ZNSt6vectorIiSaIiEE9push_backERKi", APP, []),
    (True, "_Z4makeIiESt6vectorIT_SaIS1_EEv", APP, []),
    (True, "_ZN4core6Engine3runEv", APP, []),
    (False, RUST, APP, []),
    (False, "<alloc::vec::Vec<T> as core::ops::drop::Drop>::drop", APP, [(RUST,)]),
    (False, "<u64>::rotate_left", APP, [(RUST,)]),
    (True, "<shop::Item as core::fmt::Display>::fmt", APP, [(RUST,)]),
    (True, "<alloc::vec::Vec<T> as shop::Priced>::price", APP, [(RUST,)]),
    (True, "sort.part.0", APP, []),
    (False, "sort.Sort", APP, [("runtime.main",)]),
    (True, "shop/internal/stock.Reserve", APP, [("runtime.main",)]),
])
def test_what_is_own_code(is_own, name, path, others):
    assert (owner(name, path, others) != "caller") == is_own


@pytest.mark.quick
def test_every_reader_takes_it():
    made = Recording(call_graph=1)
    made.object("[kernel]", "kernel")
    libc = made.function("read", f"{LIB}/libc.so.6")
    made.sample(made.function("vfs_read", "[kernel]"), [70], [libc, "load", "main"])
    made.sample(libc, [5])
    made.end().write()
    assert {row["symbol"]: row["counts"]["task-clock"] for row in report("--own-code")["rows"]} == {
        "load": 70, "[hidden]": 5}
    assert script("--own-code")[0]["stack"] == ["load", "main"]
    assert "main;load 70" in leadsamp("report", "--own-code", "--format", "folded").stdout
    compared = leadsamp("compare", "--own-code", "--format", "csv", *["leadsamp.data"] * 2).stdout
    assert "load" in compared and "vfs_read" not in compared


@pytest.mark.peers
@pytest.mark.parametrize("build, flags", [
    ("c++ -O2 -g -pthread -o app {}.cpp", ["--inline"]),
    ("c++ -O2 -static -pthread -o app {}.cpp", []),
    ("rustc -O -o app {}.rs", []),
    ("go build -o app {}.go", []),
])
def test_real_libraries_give_way_to_their_callers(build, flags, tmp_path_factory):
    run(*build.format(TESTS / "workloads" / "own_code").split(),
        env={**os.environ, "GOCACHE": str(tmp_path_factory.getbasetemp() / "go")})
    leadsamp("record", "./app")

    def share(result):
        rows = [row for row in result["rows"] if row["object"]]
        counts = [count_of({"rows": [row]}, "task-clock") for row in rows]
        return sum(count for row, count in zip(rows, counts)
                   if "sorts" in row["symbol"] or "prints" in row["symbol"]) / sum(counts)

    assert share(report(*flags)) < 0.6 and share(report("--own-code", *flags)) > 0.9
