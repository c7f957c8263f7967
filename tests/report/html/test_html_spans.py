"""Fields, calls, waits and the critical path on the page of `report`."""

import pytest

from harness import event_of, leadsamp, report, script
from pages import assert_call, assert_report_page, assert_rows, flags_of
from recording import Recording

pytestmark = [pytest.mark.peers, pytest.mark.unsanitized]
MS = 1_000_000


def path_of(page, tid):
    """The stretches that the timeline marks in a thread's lane, in slices."""
    return page.evaluate(f"""(() => {{
        const lane = [...document.querySelectorAll("[data-tid]")]
            .findIndex((name) => name.dataset.tid === "{tid}");
        return [...document.querySelectorAll("[data-field=tid] .path")[lane].getAttribute("d")
            .matchAll(/M([\\d.]+) 0H([\\d.]+)/g)].map(([, from, to]) => [+from, +to]);
    }})()""")


def test_a_slow_call_is_explained_by_its_wait_and_that_by_its_waker(browser):
    made = Recording(call_graph=1, waits=True, regions=True, call_fields={"user": "text"})
    for number in range(20):
        made.sample("parse", [MS], ["main"], region="order/parse", time=made.now + MS)
        if number == 12:
            made.wait("lock", 30 * MS, ["reserve", "main"], waker=71, region="order")
        made.call("order", [MS + number], MS + 30 * MS * (number == 12), time=made.now + 1,
                  values={"user": f"u{number}"})
        made.sample("rebuild", [MS], tid=71, comm="indexer")
    made.end().write()
    page = browser.show("report")
    # The slowest is alone at the top, and takes the middle of the run.
    page.click("#calls canvas", 0.55, 46)
    assert "user u12" in page.text("#call .readout")
    assert [(row["this call"], row["the median call"]) for row in page.table("call-counts")] == [
        (31 * MS, MS), (MS + 12, MS + 9)]
    assert [(row["symbol"], row["task-clock"], row["blocked-time"])
            for row in page.table("call-functions")] == [("lock", 0, 30 * MS), ("parse", MS, 0)]
    page.click("#waits canvas", 0.6)
    assert "waker 71 indexer" in page.text("#wait")
    assert page.of("#wait .stack", "innerText").split()[::2] == ["lock", "reserve", "main"]
    page.click("[data-field=region]")
    assert "region == \"order\"" in flags_of(page)
    assert page.table("rows")[0]["task-clock"] == 20 * MS
    assert_report_page(page)
    page = browser.show("report", "--critical-path", view="#time=3-40")
    assert_report_page(page)
    page.click("[data-field=region]")
    assert page.table("rows")[0]["critical-time"] is None


def test_the_path_crosses_to_the_waker_and_waits_in_a_row_are_parted(browser):
    made = Recording(call_graph=1, waits=True)
    for ms in range(1, 101):
        made.sample("work", [MS], tid=71 if 20 < ms <= 80 else 70, time=ms * MS)
    for end in 10, 20:
        made.wait("nap", 10 * MS, tid=71, time=end * MS)
    made.wait("join", 60 * MS, waker=71, time=80 * MS)
    made.now = 100 * MS
    made.journal("exit", 70, 70)
    made.end().write()
    page = browser.show("report")
    assert page.text(".keys .key") == "per 2 ms"
    assert [path_of(page, 70), path_of(page, 71)] == [[[40, 50]], [[0, 40]]]
    assert [(row["length"], row["from"]) for row in page.table("waits")] == [
        (60 * MS, 20 * MS), (10 * MS, 0), (10 * MS, 10 * MS)]
    assert "M5.00 0V100" in page.of("[data-field=tid] .parting", "getAttribute('d')")


def test_the_opening_and_the_cards_of_a_real_recording(browser, workload):
    leadsamp("record", "--off-cpu", "-c", "200us", "--", workload("sleepy.c"), "crowd", 100)
    page = browser.show("report")
    sentences = page.evaluate("[...document.querySelectorAll('#opening h2')].map(h => h.innerText)")
    lines = leadsamp("report").stdout.split("\n\n")[0].split("\n")[1:]
    assert sentences == [line for line in lines if line.endswith(".") and line[0] not in "[!"] != []
    page.drag(0.3, 0.8)
    assert_report_page(page)


def test_a_declared_field_groups_and_filters_unless_it_has_too_many_values(browser):
    made = Recording("cycles", fields={"path": "text", "ret": "integer", "slot": "address"},
                     processes=True)
    job = made.process(70, "app --token=secret", ppid=1)
    paths = ["/a,b", "it's", '"it\'s",7', "7", None]
    for number in range(1200):
        made.sample(f"f{number % 7}", [number], process=job,
                    values={"path": paths[number % 5], "ret": number % 3 - 1, "slot": number})
    made.end().write()
    page = browser.show("report")
    assert "no room for slot" in page.text("#groups")
    assert "secret" not in page.evaluate("loadFacts().then(JSON.stringify)")
    page.choose("#groups select", "ret")
    page.click('#groups button[title="-1"]')
    page.choose("#groups select", "path")
    for row in range(len(paths)):
        page.click(f"#groups tbody tr:nth-child({row + 1}) button")
        assert 0 < page.table("rows")[0]["samples"] == 80
        assert_rows(page, "rows", report(*flags_of(page)), ["symbol", "object"])
        page.click(".chip")


def test_of_too_many_calls_and_waits_the_longest_are_kept(browser):
    made = Recording(waits=True, regions=True)
    for number in range(20_500):
        made.wait("nap", 1000 + number * 7 % 20_500)
        made.call("common", [1], 1001 + number * 7 % 20_500, time=made.now + 1)
    made.call("rare", [1], 1)
    made.end().write()
    page = browser.show("report", view="#call=5")
    assert_call(page)
    assert "even sample" in page.of("#call", "innerText")
    page.click("#call .heading button:last-child")
    assert "longest 20,000 of 20,500 waits" in page.text("#waits")
    assert "of 20,501" in page.text("#calls")
    assert [page.numbers(f"#{card} tbody")[0] for card in ("waits", "calls")] == [21_499, 21_500]
    page.choose("#calls select", "rare")
    assert [row["length"] for row in page.table("calls")] == [1]
    page.click("#calls td button")
    assert "even sample" not in page.of("#call", "innerText")


def test_a_region_holds_those_within_it_and_those_that_its_name_matches(browser):
    made = Recording("cycles", regions=True)
    for power, region in enumerate(["a", "a/b", "a/b/a", "b", "ab", "a*", "c/ab", None]):
        made.sample("f", [1000 << power], region=region)
    made.end().write()
    page = browser.show("report")
    page.choose("#groups select", "region")
    for name, thousands in ("a", 7), ("b", 14), ("ab", 80), ("a*", 119):
        page.click(f'#groups button[title="{name}"]')
        assert page.table("rows")[0]["cycles"] == 1000 * thousands
        assert_rows(page, "rows", report(*flags_of(page)), ["symbol", "object"])
        page.click(".chip")


def test_system_calls_have_their_fields(browser):
    leadsamp("record", "--syscalls", "--", "cat", "/etc/passwd", "/nonexistent", status=1)
    page = browser.show("report")
    page.choose("#calls select", "openat()")
    assert (sorted((row["length"], row["errno"]) for row in page.table("calls"))
            == sorted((call["duration_ns"], call.get("errno") or "")
                      for call in script("--syscalls", "--where", "syscall == openat")))


def test_fields_beyond_the_limit_are_named(browser):
    made = Recording("cycles", processes=True, regions=True)
    names = [f"tag{number}" for number in range(40)]
    made.declare(dict.fromkeys(names, "integer"), "process")
    made.sample("work", [1], process=made.process(70, **dict.fromkeys(names, 1)), region="order")
    made.end().write()
    page = browser.show("report")
    offered = page.evaluate("loadFacts().then((facts) => facts.facetFields.map(({name}) => name))")
    left_out = [name for name in names if name not in offered]
    assert left_out and f"no room for {', '.join(left_out)}." in page.text("#groups")


def test_an_unseen_heap_and_an_unread_size_are_no_zero(browser, workload):
    def column(rows, event):
        return {row["comm"] or "[unknown]": row.get("counts", row)[event] for row in rows}

    program = workload("heap.c", "-fno-builtin", "-static")
    # With every fault sampled, the child's [tail] holds nothing in the end.
    leadsamp("record", "--heap", "-e", "page-faults", "-c", 1, "-m", 1024, "--",
             "sh", "-c", f"{program} phases; true")
    page = browser.show("report", "--sort", "comm,symbol")
    for stretch in None, (0.002, 0.45):
        if stretch:
            page.drag(*stretch)
        page.choose("#groups select", "comm")
        rows = report(*flags_of(page, "groups"))["rows"]
        for event in "allocations", "live-bytes", "resident-bytes":
            assert column(page.table("groups")[1:], event) == column(rows, event)
        assert column(rows, "allocations")["heap"] is None
        assert ({(row["comm"], row["symbol"]): (row["allocations"], row["resident-bytes"])
                 for row in page.table("rows")[1:]}
                == {(row["comm"], row["symbol"]):
                    (row["counts"]["allocations"], row["counts"]["resident-bytes"])
                    for row in report(*flags_of(page))["rows"]})
    page.choose("select[name=width]", "page-faults")
    page.click("#flame canvas", 0.1, 30)
    assert page.text("#flame .zoomed b") == "heap"
    assert "allocations –" in page.text("#flame .zoomed")
    page.click("#flame canvas", 0.1, 50)
    assert {row["allocations"] for row in page.table("callees")} == {None}
    page.click('#groups button[title="heap"]')
    total = page.table("rows")[0]
    assert total["allocations"] is total["live-bytes"] is None and total["page-faults"] > 0


def test_live_bytes_are_a_level_over_time(browser, workload):
    leadsamp("record", "--heap", "--", workload("heap.c"), "phases")
    page = browser.show("report")
    assert_report_page(page)
    levels = []
    for across in range(5, 100, 10):
        page.mouse("Moved", ".plot", across / 100)
        levels.append(page.evaluate("""+[...document.querySelectorAll("#timeline .readout > span")]
            .find((one) => one.textContent.startsWith("live-bytes")).lastChild.lastChild.value"""))
    assert max(levels) > 48 << 20 and 0 <= min(levels) and levels[-1] < 12 << 20
    page.drag(0.3, 0.45)
    result = report(*flags_of(page))
    total, *rows = page.table("rows")
    assert total["peak-bytes"] is None
    assert page.of("select[name=width]", "selectedOptions[0].text") == "live-bytes"
    assert total["live-bytes"] == event_of(result, "live-bytes")["total"]
    assert ({row["symbol"]: row["live-bytes"] for row in rows if row["live-bytes"]}
            == {row["symbol"]: row["counts"]["live-bytes"] for row in result["rows"]
                if row["counts"]["live-bytes"]})
