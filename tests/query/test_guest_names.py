"""A function is found by its short name, and is one function, whatever its language adds to it."""

import pytest

from comparing import compare, noisy_set, rows_of, verdicts
from harness import finding_codes, leadsamp, refusal, report
from recording import APP, Recording

pytestmark = pytest.mark.quick
JAVA = "long shop.Cart$Line.price(int)"
JS = "JS:*'price /srv/my shop/cart.js:3:14"


def recording_of(*names):
    made = Recording(call_graph=1)
    caller = made.function("outer", APP)
    for name in names:
        function = made.function(name, "[anon]")
        for _ in range(200):
            made.sample(function, [1000], [caller])
    return made.end().write()


@pytest.mark.parametrize("name, found, missed", [
    (JAVA, ["price", "Line.price", "Cart$Line.price", "price(int)", "price()", "*.price"],
     ["Line", "shop", "rice", "price(long)", "int"]),
    (JS, ["price", "pri*", "JS:price", "JS:price /srv/my shop/cart.js"],
     ["JS:~price", "cart", "js", "shop"]),
    ("LazyCompile:~get size /srv/a.js:3", ["size", "get size"], ["a.js"]),
    ("py::Cart.price:/srv/cart.py", ["price", "Cart.price", "py::Cart.price"], ["cart", "rice"]),
    ("example.com/shop.(*Cart).Price", ["Price", "(*Cart).Price", "shop.(*Cart).Price"], ["Cart"]),
    ("main.price[go.shape.int]", ["price"], ["int]"]),
    ("__cart_MOD_price", ["price"], ["cart"]),
    ("_Z5priceIiElT_", ["price"], ["int"]),
    ("price.cold", ["price"], ["cold"]),
])
def test_short_names(name, found, missed):
    path = recording_of(name, "other")
    for typed in found:
        rows = report("--focus", typed, path)["rows"]
        assert len(rows) == 1 and rows[0]["symbol"] != "other", typed
    assert "outer" in leadsamp("report", "--callers", found[0], path).stdout
    for typed in missed:
        assert "no-match" in finding_codes(report("--focus", typed, path)), typed


def test_a_slip_is_answered_with_the_short_name():
    assert "'price'" in refusal("report", "--callers", "pirce", recording_of(JAVA), status=2)


@pytest.mark.parametrize("names, said, subject", [
    ([JAVA], "shop.Cart$Line.price", "'shop.Cart$Line.price'"),
    ([JS, JS.replace("*'", "^"), JS.replace("*'", "~")], "price", "price"),
    (["JS:* /srv/cart.js:3:14"], "the function at cart.js:3:14", "'JS:* /srv/cart.js:3:14'"),
])
def test_a_report_leads_with_the_name_that_was_written(names, said, subject):
    text = leadsamp("report", recording_of(*names)).stdout
    assert f"100% of the CPU time is in {said}, called from outer." in text
    assert f"--callers {subject}" in text


@pytest.mark.parametrize("base, new", [
    ({"JS:*a /base/app.js:1:9": 60, "JS:~a /base/app.js:1:9": 40}, {"JS:+a /new/app.js:2:9": 100}),
    ({"JS:*a /srv/old.js:1:9": 100}, {"JS:*a /srv/faster.js:1:9": 100}),
    ({"py::a:/base/app.py": 100}, {"py::a:/new/app.py": 100}),
    ({"void A$$Lambda$1/0x00007f01.run()": 100}, {"void A$$Lambda$2/0x00007fab.run()": 100}),
], ids=["moved", "renamed", "Python", "lambda"])
def test_compare_has_one_row_for_a_function_that_moved(base, new):
    result = compare(noisy_set("base", base, path="[anon]"), noisy_set("new", new, path="[anon]"))
    assert len(rows_of(result).keys() - {"[total]"}) == 1 and not verdicts(result)


def test_compare_keeps_namesakes_of_two_scripts_apart():
    def run(root, cart, stock):
        times = {f"JS:*load /{root}/cart/index.js:1:1": cart,
                 f"JS:*load /{root}/stock/index.js:1:1": stock}
        return noisy_set(root, dict(sorted(times.items(), key=lambda item: item[1])), path="[anon]")

    assert verdicts(compare(run("base", 100, 200), run("new", 300, 200))) == {
        "JS:load /base/cart/index.js": "more", "[total]": "more"}
