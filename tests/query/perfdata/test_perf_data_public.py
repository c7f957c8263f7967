"""perf.data files from real hardware and many versions of perf."""

import csv
import json

import pytest

from harness import ROOT, finding_codes, leadsamp, report, script

FOLDER = ROOT.parent / "shared" / "perf-data"
NAMES = sorted(path.stem for path in FOLDER.glob("*.data"))
FAIL_THE_CHECK = {"lost-branch-simpleperf"}

pytestmark = pytest.mark.skipif(not NAMES, reason="there is no ../shared/perf-data")


def public(name):
    return FOLDER / f"{name}.data"


def expected(name):
    with open(FOLDER / f"{name}.expect.tsv") as table:
        rows = csv.DictReader(table, delimiter="\t")
        return [(int(row["samples"]), int(row["period_sum"])) for row in rows]


@pytest.mark.parametrize("name", NAMES or [None])
def test_samples_and_totals(name):
    result = report(public(name))
    assert [(event["samples"], event["total"]) for event in result["events"]] == expected(name)
    assert {event["total_source"] for event in result["events"]} == {"readouts"}

    lines = script(public(name))
    times = [line["time_ns"] for line in lines]
    assert times == sorted(times)
    for event in result["events"]:
        assert sum(line["counts"].get(event["name"], 0) for line in lines) == event["total"]


@pytest.mark.parametrize("name", NAMES or [None])
def test_check_and_compare_find_the_same(name):
    status = 4 if name in FAIL_THE_CHECK else 0
    checked = json.loads(leadsamp("check", "--format", "json", public(name), status=status).stdout)
    assert [(event["samples"], event["total"]) for event in checked["events"]] == expected(name)
    compared = json.loads(leadsamp("compare", "--format", "json", *[public(name)] * 2).stdout)
    totals = {row["event"]: (row["base"], row["new"]) for row in compared["results"][0]["rows"]
              if row["symbol"] == "[total]"}
    for event in checked["events"]:
        if event["total"]:
            assert totals[event["name"]] == (event["total"], event["total"])


@pytest.mark.parametrize("name", NAMES or [None])
def test_code_of_other_machines_gets_no_names_from_this_one(name, monkeypatch, tmp_path):
    monkeypatch.setenv("PERF_BUILDID_DIR", str(tmp_path))
    assert {row["symbol"] for row in report(public(name))["rows"]} == {"[unknown]"}


@pytest.mark.parametrize(
    "name, code, words",
    [
        ("auxtrace-intelpt-4.14", "not-decoded", "AUX trace"),
        ("raw-branch-callchain-3.4", "not-decoded", "branch stacks"),
        ("lost-branch-simpleperf", "lost", "samples were lost"),
        ("lostsamples-group-4.4", "lost", "samples were lost"),
        ("throttle-noperiod-3.8", "throttled", "throttled"),
    ],
)
def test_findings(name, code, words):
    findings = report(public(name))["findings"]
    assert any(found["code"] == code and words in found["message"] for found in findings)


def test_the_command_to_try_does_not_record_perf_itself():
    text = leadsamp("check", public("throttle-noperiod-3.8")).stdout
    assert "try: leadsamp record -e cycles,instructions -- COMMAND\n" in text


def test_a_plain_file_lacks_only_names():
    assert finding_codes(report(public("callchain-syswide-3.8"))) == {"no-symbols"}


def test_events_that_share_a_name_are_numbered():
    events = report(public("auxtrace-intelpt-4.14"))["events"]
    assert [event["name"] for event in events] == ["intel_pt//", "cycles", "dummy:u", "dummy:u#2"]


def test_the_latencies_and_sources_of_perf_mem():
    """As `perf script -F addr,weight,data_src` shows them."""
    lines = script(public("weightstruct-datasrc-5.17"))
    assert [(line["data"], line["latency"], line["source"]) for line in lines[4:7]] == [
        ("0x4e7ca80", 92, "L1"), ("0xffff8b6d0d9cb308", 77, "L2"), ("0x448253ad3300", 240, "L3")]
    assert (lines[1]["mapping"], lines[1]["source"]) == ("[kernel]", "fill buffer")
