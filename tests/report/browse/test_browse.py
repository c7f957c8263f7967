"""browse and top, worked through tmux."""

import os
import re
import select
import shlex
import signal
import subprocess

import pytest

from harness import LEADSAMP, count_of, leadsamp, report
from hostile import NAMES, inert
from recording import Recording
from screen import on_screen

BACK = "status 0, terminal back"


@pytest.fixture
def made():
    """Counts under 1,000, which every width of terminal shows in full."""
    made = Recording("{cycles,page-faults}:S", call_graph=1)
    for number in range(100):
        made.sample("parse", [3, 0], ["load" if number % 4 else "check", "main"], tid=70)
    for _ in range(100):
        made.sample("solve", [2, 7], ["main"], tid=71, comm="solver")
    made.gap([11, 0])
    made.end().write()


def figures(text, name):
    """The counts and shares of each line whose first text is the name."""
    pattern = rf"([^A-Za-z\[]| [mun]?s )*{re.escape(name)}(  |$)"
    return [re.findall(r"[\d.]+%|(?<![\d.])\d+(?= +[\d.]+%)", line)
            for line in text.splitlines() if re.match(pattern, line)]


def assert_commands_agree(screen, *names):
    screen.press("c")
    text = screen.shows("-i leadsamp.data")
    commands = re.findall(r"leadsamp (?:report|annotate) .*?leadsamp.data", " ".join(text.split()))
    printed = "".join(leadsamp(*shlex.split(command)[1:]).stdout for command in commands)
    for name in names:
        assert figures(text, name) and figures(text, name)[0]
        assert all(line in figures(printed, name) for line in figures(text, name)), text + printed


def test_from_a_leaf_to_its_caller_and_its_hot_instruction(workload):
    leadsamp("record", "-g", "-e", "task-clock", "--", workload("divide.c"), 10**7)
    with on_screen("browse", columns=160) as screen:
        screen.shows("+ divide  ")
        assert_commands_agree(screen, "divide")
        screen.press("Enter")
        text = screen.shows("Callers")
        assert text.index("often") < text.index("seldom")
        screen.press("Enter")
        assert re.search(r"\bu?div", screen.shows("the hot line"))
        screen.press("u", "/", "often", "Enter", "Enter", "Enter")
        assert "with callees" in screen.shows("<divide>")
        screen.press("q")
        screen.shows(BACK)


def test_each_view_has_the_figures_of_its_command(made):
    with on_screen("browse", columns=160) as screen:
        screen.shows("parse")
        assert_commands_agree(screen, "parse", "solve", "[gap]")
        screen.press("Enter")
        screen.shows("Callees")
        assert_commands_agree(screen, "load", "check")
        screen.press("Left", "H")
        assert "parse" not in screen.shows("check")
        assert_commands_agree(screen, "load", "check")
        screen.press("u", "t")
        screen.shows("solver")
        screen.press("Down", "Enter")
        assert "parse" not in screen.shows("narrowed")
        assert_commands_agree(screen, "solve")
        screen.press("u", "u", "T")
        assert "Esc back" in screen.shows("tallest")
        screen.press("Space", "Right", "Right", "Enter")
        assert "solve" not in screen.shows("narrowed")
        assert_commands_agree(screen, "parse")


def test_sorting_searching_findings_and_help(made):
    with on_screen("browse") as screen:
        screen.shows("by cycles")
        screen.press(">")
        text = screen.shows("by page-faults")
        assert text.index("solve") < text.index("parse")
        screen.press("/", "PARS", "Enter", "f")
        assert "solve" not in screen.shows("narrowed")
        screen.press("t")
        screen.shows("tid")
        screen.press("?")
        screen.shows("these keys")
        screen.press("!")
        screen.shows("lost")


def test_a_key_acts_on_the_chosen_row_and_no_namesake():
    made = Recording("cycles")
    for count, place in enumerate([("work", "/lib/other.so"), ("work.cold",), ("ns::work()",),
                                   ("work",), ("twin", "/lib/other.so", 0x9000),
                                   ("twin", "/lib/other.so", 0xa000)]):
        made.sample(made.function(*place), [100 + count])
    made.end().write()
    with on_screen("browse", columns=160) as screen:
        screen.shows("work")
        screen.press("f")
        screen.shows("every function of that name")
        screen.press("u", "Down", "Down", "f")
        text = screen.shows(lambda text: "narrowed" in text and "twin" not in text)
        assert figures(text, "[total]") == [["103", "100%"]]
        assert_commands_agree(screen, "work")


def test_columns_with_no_room_are_named():
    made = Recording("{%s}:S" % ",".join(f"event{number}" for number in range(14)))
    made.sample("parse", [123456] * 14)
    made.end().write()
    with on_screen("browse", columns=80) as screen:
        assert "event13" in screen.shows("No room for")


def test_it_follows_a_resize_down_to_80_columns(made):
    with on_screen("browse", columns=200) as screen:
        screen.shows("samples")
        screen.tmux("resize-window", "-x", 40, "-y", 3)
        screen.tmux("resize-window", "-x", 80, "-y", 24)
        text = screen.shows(lambda text: len(text.splitlines()) == 24 and "q quit" in text)
        assert figures(text, "parse")[0][:2] == ["300", "58.7%"]


@pytest.mark.parametrize("prefix, coloured", [("NO_COLOR=1", False), ("NO_COLOR=", True)])
def test_no_color(made, prefix, coloured):
    with on_screen("browse", prefix=prefix) as screen:
        screen.shows("solve")
        assert bool(re.search("\x1b\\[3[1-7]m", screen.text("-e"))) == coloured


def test_hostile_names_stay_text():
    made = Recording("cycles", command=NAMES[0])
    for name in NAMES:
        made.sample(name, [5])
    made.end().write()
    with on_screen("browse", columns=200) as screen:
        text = screen.shows("q quit")
        assert all(inert(name).strip() in text for name in NAMES)


@pytest.mark.parametrize("key", ["q", "C-c"])
def test_the_terminal_is_given_back(made, key):
    with on_screen("browse") as screen:
        screen.shows("parse")
        screen.press(key)
        assert "parse" not in screen.shows("terminal back")


@pytest.fixture
def told(workload):
    with subprocess.Popen([workload("divide.c"), "told"], stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        yield process
        process.kill()


def test_top_shows_a_new_phase_within_two_updates(told):
    with subprocess.Popen([LEADSAMP, "top", "-e", "task-clock", "-d", "500ms", "-p", str(told.pid)],
                          stdout=subprocess.PIPE, text=True) as top:
        def hottest():
            next(line for line in top.stdout if "[total]" in line)
            return re.search(r"%  (\S+)", next(top.stdout))[1]

        assert [hottest() for _ in range(3)][-1] == "first_phase"
        told.send_signal(signal.SIGUSR1)
        # The first of these is the update that was under way.
        assert [hottest() for _ in range(3)][-1] == "second_phase"
        told.send_signal(signal.SIGUSR1)
        assert "The target has ended" in top.stdout.read()
    assert top.returncode == 0


def test_top_freezes_saves_and_outlives_its_target(told):
    with on_screen("top", "-e", "task-clock", "-d", "100ms", "-p", told.pid) as screen:
        screen.shows(lambda text: "Each second" in text and "first_phase" in text)
        screen.press("Enter")
        screen.shows("Callers")
        screen.press("u")
        screen.press("p")
        screen.shows("Frozen")
        told.send_signal(signal.SIGUSR1)
        screen.press("s")
        assert "second_phase" not in screen.shows("leadsamp.data.1")
        assert count_of(report("leadsamp.data.1"), "task-clock", symbol="first_phase")
        screen.press("p")
        screen.shows("second_phase")
        told.send_signal(signal.SIGUSR1)
        last = screen.shows(lambda text: "has ended" in text and "q quit" in text)
        assert "second_phase" in last
        # Here the signal cannot stop it, but only wakes it.
        screen.press("C-z")
        # On waking, ncurses drops the keys that were typed meanwhile.
        screen.shows(lambda text: "these keys" in text or screen.press("?"))
        screen.press("u")
        screen.shows(last.__eq__)
        screen.press("q")
        screen.shows(BACK)


@pytest.mark.parametrize("keys, shown", [("sT", "tallest"), ("Ts", "wrote")])
def test_top_saves_though_times_are_asked_for_at_once(told, keys, shown):
    with on_screen("top", "-e", "task-clock", "-d", "100ms", "-p", told.pid) as screen:
        screen.shows("first_phase")
        screen.press(keys)
        screen.shows(lambda text: shown in text and os.path.exists("leadsamp.data.1"))


def test_decay_is_fair_to_code_with_many_addresses(workload):
    with on_screen("top", "-e", "page-faults", "-c", 1, "-d", "500ms", "--",
                   workload("spread.c")) as screen:
        def counts(text):
            return [int(line[0]) for name in ("spread", "tight") for line in figures(text, name)]

        seen = counts(screen.shows(lambda text: 0 < max(counts(text), default=0) < 150))
        assert len(seen) == 2 and abs(seen[0] - seen[1]) <= 3


def test_a_sleeper_is_blocked_a_second_each_second():
    with on_screen("top", "--off-cpu", "-e", "task-clock", "--", "sleep", "60") as screen:
        screen.shows(lambda text: re.search(r"(9\d\d(\.\d+)? ?ms|1\.0\d* ?s) blocked-time", text))


def test_a_signal_to_top_ends_its_command():
    with subprocess.Popen([LEADSAMP, "top", "-q", "-e", "page-faults", "-c", "2500", "-d", "100ms",
                           "--", "sh", "-c", "echo $$ >&2; exec sleep 60"], text=True,
                          stdout=subprocess.PIPE, stderr=subprocess.PIPE) as top:
        command = os.pidfd_open(int(top.stderr.readline()))
        assert any("Each second: 0 page-faults" in line for line in top.stdout)
        top.terminate()
        assert select.select([command], [], [], 30)[0]
        os.close(command)


def test_own_code_gives_library_calls_to_their_caller():
    made = Recording(call_graph=1)
    for _ in range(100):
        made.sample(made.function("memmove", "/usr/lib/libc.so.6"), [1_000_003], ["rank", "main"])
    made.end().write()
    with on_screen("browse", "--own-code", columns=160) as screen:
        assert "memmove" not in screen.shows("rank")
        assert_commands_agree(screen, "rank")
