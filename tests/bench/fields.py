"""A million distinct values of one field, of numbers and of text. The aim is 1 s and 200 MB."""

import contextlib
import random
import tempfile

from harness import LEADSAMP
from recording import Recording
from timing import cost_of, medians

VALUES = 1_000_000

with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
    made, chance = Recording(fields={"offset": "integer", "path": "text"}), random.Random(1)
    for number in chance.sample(range(VALUES), VALUES):
        made.sample("read", [chance.randrange(1, 1000)],
                    values={"offset": 4096 * number, "path": f"/srv/cache/{number}"})
        if made.now % (16_384 * 10**6) == 0:
            made.flush()
    made.end().write()
    asked = ["--sort offset --limit 20", "--sort path --limit 20", "--sort offset", "--sort comm",
             "--where path~*77"]
    costs = medians(cost_of, [[LEADSAMP, "report", "--format", "csv", *flags.split()]
                              for flags in asked], 3)
    for flags, cost in zip(asked, costs):
        print(f"{VALUES:,} values, report {flags}: {cost.wall:.2f} s, {cost.megabytes:.0f} MB")
