"""A report's opening sentences say what its numbers carry, and nothing more."""

import random
import re
import shlex

import pytest

from harness import leadsamp, report, share_of
from recording import Recording
from terminal import report_shown

pytestmark = pytest.mark.quick
LIBC = "/usr/lib/x86_64-linux-gnu/libc.so.6"
MS = 1_000_003


def opening(*flags):
    """The sentences between the first line and the findings."""
    lines = leadsamp("report", *flags).stdout.split("\n\n")[0].splitlines()[1:]
    return " ".join(line for line in lines if not re.match(r"[a-z-]+: ", line))


def next_command(*flags):
    last = leadsamp("report", *flags).stdout.splitlines()[-1]
    assert last.startswith("Next: leadsamp ")
    return shlex.split(last)[2:]


def made_of(*parts, **options):
    """Each part is a number of samples and a stack, innermost first. libc's names begin with @."""
    made = Recording(call_graph=1, **options)
    for samples, stack in parts:
        frames = [made.function(name[1:], LIBC) if name[0] == "@" else name
                  for name in stack.split()]
        for _ in range(samples):
            made.sample(frames[0], [MS], frames[1:])
    return made


def shop():
    return made_of((60, "digest validate main"), (40, "digest parse main"),
                   *((10, f"other{i} main") for i in range(10)))


def test_it_names_the_hottest_function_and_its_callers():
    shop().end().write()
    assert opening() == (
        "50% of the CPU time is in digest, called from validate (60%) and parse (40%).")
    assert next_command() == ["report", "--callers", "digest"]


def test_library_calls_count_for_their_caller_and_the_next_command_shows_that():
    made_of((150, "@memmove @qsort rank main"), (50, "parse main")).end().write("a b.data")
    assert opening("a b.data") == (
        "75% of the CPU time is in rank (mostly in qsort), called from main.")
    following = report(*next_command("a b.data", "--comm", "app")[1:])
    assert share_of(following, "task-clock", symbol="rank") == 75


def test_a_library_call_has_most_of_a_function_only_beyond_chance():
    made_of((11, "@memcpy digest"), (9, "digest"), *((5, f"other{i}") for i in range(16))
            ).end().write()
    assert opening() == "20% of the CPU time is in digest (with its library calls)."


def test_a_close_second_is_named_too():
    made_of((101, "left main"), (99, "right main")).end().write()
    assert "left" in opening() and "; 50% is in right." in opening()


def test_a_recursive_function_is_not_its_own_caller():
    made_of((200, "walk walk walk main")).end().write()
    assert opening() == "100% of the CPU time is in walk, called from main."


@pytest.mark.parametrize("most, rest, lost", [(9, 0, 0), (55, 44, 0), (12, 4, 0), (88, 4, 80)])
def test_few_samples_carry_no_conclusion(most, rest, lost):
    made = made_of((most, "digest main"), (rest, "parse main"))
    if lost:
        made.gap([lost * MS])
    made.end().write()
    assert opening() == "" and next_command() == ["check"]
    assert f"few-samples: {most + rest} samples of task-clock " in leadsamp("report").stdout


def test_few_samples_can_show_a_majority():
    made_of((88, "digest main"), (4, "parse main")).end().write()
    assert opening() == "With 88 of 92 samples, most of the CPU time is in digest."
    assert next_command() == ["report", "--callers", "digest"]
    assert "few-samples" not in leadsamp("report").stdout
    assert "few-samples" in leadsamp("check").stdout


def test_the_leaders_few_samples_do_not_bear_on_a_member_that_has_its_own():
    made = Recording("{task-clock,page-faults}")
    for _ in range(5):
        made.sample("work", [MS, 30])
        for _ in range(30):
            made.sample("touch", [1], event="page-faults")
    text = leadsamp("report", "--event", "page-faults", made.end().write()).stdout
    assert "150 samples of page-faults." in text and "few-samples" not in text


def test_a_lambda_is_not_called_by_the_name_of_its_wrapper():
    made = Recording(call_graph=1)
    for _ in range(100):
        made.sample("work", [MS], ["std::thread::_State_impl<main::{lambda()#1}>::_M_run()"])
    assert opening(made.end().write()).endswith("in work, called from a lambda.")


def test_what_lost_its_callers_may_be_the_hottest_functions_too():
    made = made_of((160, "digest main"))
    for _ in range(50):
        made.sample(made.function("memcpy", LIBC), [MS], truncated=True)
    made.end().write()
    assert opening("--own-code").startswith("At least 76% of the CPU time is in digest")
    text = leadsamp("report", "--own-code").stdout
    assert "those of --own-code, are too low" in text and "cut short" in text


def test_many_sleeping_threads_do_not_hide_the_cpu_time():
    made = made_of((200, "digest main"), waits=True)
    for tid in range(1000, 1030):
        made.wait("sleeper", 190 * MS, tid=tid, time=made.now)
    assert "of the CPU time is in digest" in opening(made.end().write())


@pytest.mark.parametrize("flags, said", [
    (["--focus", "dige"], "--focus 'dige' matches nothing, but '*dige*' does"),
    (["--symbols", "parse,digest,zip"], "--symbols 'zip' matches nothing;"),
    (["--dsos", "libz"], "--dsos 'libz' matches nothing;"),
    (["--hide", "zip"], "--hide 'zip' matches nothing;"),
    (["--ignore", "zip"], "--ignore 'zip' matches nothing;"),
    (["--where", "object == libc"], "--where 'libc' matches nothing;"),
    (["--where", "symbol != dige"], "--where 'dige' matches nothing, but '*dige*' does"),
    (["--focus", "parse", "--ignore", "digest"], "no function passes the filters"),
    (["--focus", "validate,parse"], None),
])
def test_a_pattern_that_matches_nothing_says_so(flags, said):
    found = re.findall("^no-match: (.*)", leadsamp("report", shop().end().write(), *flags).stdout,
                       re.M)
    assert [line[:len(said)] for line in found] == [said] * bool(said)


def test_an_object_is_not_cut_to_keep_the_column_of_samples():
    made = Recording("{task-clock,context-switches}:S")
    for name in "dictNext", "a_function_with_a_long_name":
        made.sample(made.function(name, "/usr/bin/redis-check-rdb"), [400 * MS, 200])
    assert report_shown(made.end().write(), NO_COLOR="1").count("redis-check-rdb\n") == 2


def test_a_caller_with_few_samples_is_not_named():
    made_of((9, "digest validate"), (9, "digest parse"),
            *((5, f"other{i}") for i in range(20))).end().write()
    assert opening() == "15% of the CPU time is in digest."


def test_blended_counts_carry_no_conclusion():
    made = Recording("{task-clock,page-faults}:S")
    for _ in range(150):
        made.sample("toucher", [MS, 10])
        made.sample("spinner", [MS, 900])
    made.end().write()
    assert all(row["blended"] for row in report()["rows"])
    assert opening("--event", "page-faults") == ""
    assert "50% of the CPU time" in opening()


@pytest.mark.parametrize("lost, said", [
    (400, "67% of the CPU time is in no known function."),
    (120, "38% of the CPU time is in no known function; at least 31% is in digest"),
])
def test_a_large_gap_comes_first(lost, said):
    made = shop()
    made.gap([lost * MS])
    made.end().write()
    assert opening().startswith(said)


def test_a_flat_profile_has_no_hottest_function():
    made_of(*((4, f"step{i} {'lex' if i < 15 else f'pass{i}'} main") for i in range(50))
            ).end().write()
    assert opening() == ("No function of the program's own was seen to have over 2% of the CPU "
                         "time, but 30% is under lex.")
    assert next_command() == ["report", "--callees", "lex"]


def test_system_code_with_no_caller_is_not_passed_over():
    made_of((170, "@memcpy"), (30, "parse")).end().write()
    assert opening() == ("85% of the CPU time is in system code with no known caller in the "
                         "program, such as memcpy (85%); at least 15% is in parse.")


@pytest.mark.parametrize("seed", range(8))
def test_each_share_is_that_of_the_own_code_table(seed):
    chance = random.Random(seed)
    names = [f"f{i}" for i in range(chance.randint(2, 6))] + ["@read", "@malloc"]
    made = made_of(*((chance.randint(5, 60), " ".join(chance.choices(names, k=3) + ["main"]))
                     for _ in range(12)))
    made.end().write()
    flags = chance.choice([[], ["--hide", "f0"], ["--ignore", "f1"]])
    table = report("--own-code", *flags)
    claims = re.findall(r"(\d+)% (?:of the [\w ]*time )?is in (\w+)", opening(*flags))
    assert bool(claims) == (sum(row["samples"]["task-clock"] for row in table["rows"]) >= 100)
    for percent, name in claims:
        assert int(percent) == pytest.approx(share_of(table, "task-clock", symbol=name), abs=0.5)


def test_a_long_recording_is_judged_by_a_part_of_its_stacks_and_says_so():
    made = Recording(call_graph=1)
    read = made.function("read", LIBC)
    # A cycle of four, with which a fixed stride would keep step.
    for turn in range(4 * 2**14):
        made.sample(read, [MS], ["load" if turn % 4 else "check"])
    made.end().write()
    percent = re.match(r"About (\d+)% of the CPU time is in load ", opening())
    assert int(percent[1]) in (74, 75, 76)
    assert opening("--own-code").startswith("75% of the CPU time is in load")


def with_waits():
    made = made_of(*((10, f"step{i} main") for i in range(40)), (300, "digest main"), waits=True)
    stack = [made.function("pthread_mutex_lock", LIBC), "reserve", "serve"]
    for _ in range(12):
        made.wait(made.function("__lll_lock_wait", LIBC), 100 * MS, stack)
    return made


def test_waits_have_a_sentence_and_a_place_in_own_code():
    with_waits().end().write()
    assert opening().endswith(
        "100% of the waiting is in reserve (mostly in pthread_mutex_lock), called from serve.")
    text = leadsamp("report").stdout
    assert text.index("pthread_mutex_lock < reserve < serve\n") < text.index("[total]")


@pytest.mark.parametrize("flags", [[], ["--children"], ["--own-code"], ["--sort", "comm,symbol"]])
def test_a_terminal_gets_one_screen_and_a_pipe_every_row(flags):
    made = with_waits()
    for code in "killed", "outlived", "missed-tasks", "unread-waits":
        made.journal("note", code, "a cause " * 14 + "; and what to do " * 4)
    made.end().write()
    lines = report_shown(*flags, NO_COLOR="1").splitlines()
    assert len(lines) < 24 and max(map(len, lines)) <= 80
    shown = " ".join(lines)
    assert "outlived" in shown and "| less" in shown and lines[-1].startswith("Next: ")
    assert all(f" step{i} " in leadsamp("report", *flags).stdout for i in range(40))


def test_the_rows_of_a_screen_add_up():
    made_of(*((i + 1, f"step{i}") for i in range(60))).end().write()
    text = report_shown(NO_COLOR="1")
    rows = re.findall(r"%  (?:step\d+|\[other\]) +([\d,]+)", text)
    assert sum(int(samples.replace(",", "")) for samples in rows) == 60 * 61 // 2
    assert f"No room for {60 - len(rows) + 1} more rows" in text


def test_a_column_of_zeros_goes_before_a_name_is_cut():
    made = Recording("{task-clock,context-switches}:S")
    made.sample("long_" * 11, [MS, 0])
    assert "long_" * 11 in report_shown(made.end().write(), NO_COLOR="1")


def test_a_finding_is_shown_only_where_it_bears_on_the_table():
    made = shop()
    made.journal("note", "cut-stacks", "stacks are cut")
    made.end().write()
    assert "cut-stacks" not in leadsamp("report").stdout
    for words in ["report", "--children"], ["report", "--format", "json"], ["check"]:
        assert "cut-stacks" in leadsamp(*words).stdout


def test_calls_open_with_the_longest_region_and_fit_a_screen():
    made = Recording(regions=True)
    for number in range(30):
        for length in 1, 1, 8:
            made.call(f"stage{number}", [1000], (number + 1) * length * 1_000_000)
    made.end().write()
    assert leadsamp("report", "--regions").stdout.splitlines()[1].startswith(
        "stage29 took longest, 300 ms in 3 calls; the median call took 30.0 ms, and the slowest")
    assert next_command("--regions") == ["report", "--outliers", "stage29"]
    assert report_shown("--regions").count("\n") < 24


def test_inexact_calls_may_have_been_the_longest():
    made = Recording(regions=True)
    made.call("short", [1000], 1000)
    made.call("long", [0], 0, cause="lost")
    assert "took longest" not in leadsamp("report", "--regions", made.end().write()).stdout


def test_a_tree_begins_at_main_and_does_not_repeat_figures():
    made_of((3, "leaf load main @__libc_start_main _start"),
            (1, "leaf work @start_thread @clone3")).end().write()
    for view in ["--tree"], ["--callers", "leaf"]:
        text = leadsamp("report", *view).stdout
        assert " work " in text.replace("-", " ") and not re.search("_start|clone3", text)
    assert re.search(r"^ +\| main +app$", text, re.M)
    assert "_start" in {row["symbol"] for row in report("--tree")["rows"]}


def test_findings_give_way_to_the_rows_of_a_limit():
    made = with_waits()
    for code in "killed", "outlived", "missed-tasks", "unread-waits":
        made.journal("note", code, "a cause " * 14 + "; and what to do " * 4)
    text = report_shown(made.end().write(), "--limit", 4)
    assert text.count("\n") < 24 and "step1" in text and "outlived" in text
