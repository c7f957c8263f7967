"""The manual's links hold, its flags exist, and it stays short."""

import re

import pytest

from harness import ROOT, leadsamp
from transcripts import BLOCK

pytestmark = pytest.mark.quick
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").rglob("*.md"))]
WORDS_MAX = 20_000


def anchors(page):
    titles = re.findall(r"^#+ (.*)", page.read_text(), re.M)
    return {re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in titles}


def test_every_link_leads_somewhere():
    for page in PAGES:
        for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / path if path else page
            assert target.exists(), (page, path)
            assert not anchor or anchor in anchors(target), (page, path, anchor)


def test_the_readme_lists_every_page():
    readme, *others = PAGES
    assert not [page for page in others if f"({page.relative_to(ROOT)})" not in readme.read_text()]


def test_every_flag_that_the_guide_names_exists():
    commands = re.findall(r"^  ([a-z]+) ", leadsamp("--help").stdout.split("examples:")[0], re.M)
    helps = "".join(leadsamp(command, "--help").stdout for command in commands)
    guide = "".join(page.read_text() for page in PAGES if page.parent.name == "guide")
    guide = re.sub(r"\S+\.\.\.:", "", guide)  # a report's heading cuts a long command short
    assert set(re.findall(r"--[a-z][\w-]+", guide)) <= set(re.findall(r"--[a-z][\w-]+", helps))


def written_words(page):
    """Neither what a program wrote nor the rules of tables count."""
    text = page.read_text()
    if text.startswith("<!-- `make docs`"):
        return 0
    text = BLOCK.sub(lambda block: " ".join(re.findall(r"^\$ .*", block[2], re.M)), text)
    return sum(bool(re.search(r"\w", word)) for word in text.split())


def test_the_pages_written_by_hand_are_short():
    words = {page.name: written_words(page) for page in PAGES}
    assert sum(words.values()) < WORDS_MAX, words
