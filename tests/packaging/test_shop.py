"""leadsamp finds each of the three problems of the example program, for any user."""

import json

import pytest

from harness import LEADSAMP, TESTS, run

SHOP = TESTS.parent / "docs" / "examples" / "shop.c"


@pytest.mark.parametrize("user", ["root", "nobody"])
def test_the_three_problems_are_found(nobody, user):
    run("cc", "-O2", "-g", "-pthread", "-Wall", "-Wextra", "-Werror", "-o", "shop", SHOP)

    def leadsamp(line):
        if user == "nobody":
            return nobody.run(f"leadsamp {line}").stdout
        return run(LEADSAMP, *line.split())

    def first(flags):
        rows = json.loads(leadsamp(f"report --format json {flags}"))["rows"]
        return next(row["symbol"] for row in rows if row["object"])

    leadsamp("record --off-cpu --call-graph dwarf -- ./shop")
    assert first("--event task-clock") == "find_product"
    assert first("--event blocked-time --focus serve --hide libc.so.6 --hide [kernel]") == \
        "reserve_stock"

    leadsamp("record --regions -- ./shop")
    calls = [json.loads(line) for line in leadsamp("script --regions --format jsonl").splitlines()]
    times = sorted(call["counts"]["task-clock"] for call in calls)
    assert len(times) == 500 and times[-1] > 10 * times[250]
    assert first("--region request --ignore find_product") == "apply_coupons"
