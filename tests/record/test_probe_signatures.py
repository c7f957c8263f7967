"""A field has the value that the source says, whatever the compiler did, or it is refused."""

from pathlib import Path

import pytest

from harness import leadsamp, refusal, run, script

SINK = "volatile long sink;\n"
IDLE_ARGUMENT = SINK + """
static __attribute__((noinline)) long work(int verbose, long id, long size)
{ if (verbose) sink = 1; sink += id; sink ^= size; return sink; }
int main(int count, char **words) { work(0, 100 + count, 7000 * count); work(0, count, -count); }
"""
# The linker leaves it at address 0, from where it seems to reach over the live code.
DISCARDED = "void unused(signed char small) {" + "sink += small;" * 1000 + "}"


def build(source, compiler, *flags, name="app.c"):
    Path(name).write_text(source)
    run(compiler, *flags, "-o", "app", name)


def values(function, fetch):
    leadsamp("record", f"--region=./app:{function}", f"--field=value={fetch}", "./app")
    return [row["value"] for row in script("--regions")]


@pytest.mark.parametrize("compiler", ["gcc", pytest.param("clang", marks=pytest.mark.peers)])
def test_a_function_that_lost_an_argument_is_refused(compiler):
    build(IDLE_ARGUMENT, compiler, "-O2", "-g")
    name, = (word for word in run("nm", "app").split() if word.startswith("work"))
    assert "changed how" in refusal("record", f"--region=./app:{name}", "--field=id=arg1", "./app",
                                    status=125)
    build(IDLE_ARGUMENT, compiler, "-O0", "-g")
    assert values("work", "arg1") == [101, 1]


@pytest.mark.peers
@pytest.mark.parametrize("flags, storage, fetch", [([], "", "arg0"), (["-flto"], "", "arg1"),
                                                   ([], "static", "ret")])
def test_what_clang_may_leave_out_is_refused(flags, storage, fetch):
    build(SINK + storage + """ __attribute__((noinline)) long work(long idle, long id)
        { sink = id; return 3 * id; }
        int main(int count, char **words) { work(77, count); work(78, -count); }
        """, "clang", "-O2", "-g", "-fuse-ld=lld", *flags)
    assert "changed how" in refusal("record", "--region=./app:work", f"--field=value={fetch}",
                                    "./app", status=125)


@pytest.mark.parametrize("flags", [["-gsplit-dwarf"], ["-ffunction-sections", "-Wl,--gc-sections"]])
def test_the_signature_is_the_functions_own(flags):
    build(SINK + """
        __attribute__((noipa)) long work(double weight, int id, int size)
        { return sink = id * weight + size; }
        int main(int count, char **words) { work(count, -100000 * count, 7); }
        """ + DISCARDED, "gcc", "-O1", "-g", *flags)
    assert values("work", "arg1") == [-100000]


def test_an_inlined_call_is_no_sign_of_types():
    build(SINK + """
        static inline void add(long amount) { sink += amount; }
        __attribute__((noipa)) long work(long id) { add(id); return id + 1; }
        int main(int count, char **words) { work(100 + count); }
        """, "gcc", "-O2", "-g1")
    assert values("work", "arg0") == [101]


def test_the_arguments_of_a_pack_and_of_a_destructor():
    build(SINK + """
        template<class... All> __attribute__((noipa)) void work(double level, All... all)
        { sink += level; ((sink += all), ...); }
        struct Cart { __attribute__((noipa)) ~Cart() { sink++; } };
        int main(int count, char **) { Cart cart; work(count, 0.5, 41L + count, 7L); }
        """, "g++", "-std=c++17", "-O1", "-g", name="app.cc")
    assert values("_Z4workIJdllEEvdDpT_", "arg2") == [42]
    assert len(values("_ZN4CartD2Ev", "arg0")) == 1
