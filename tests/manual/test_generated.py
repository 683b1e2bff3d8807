"""The pages that `make docs` writes from the command's help and the package's source."""

import re

from tests.support.command import ROOT, WEIR
from tools import call_pages


def test_they_are_current():
    stale = [page.name for page, text in call_pages.pages(WEIR).items() if page.read_text() != text]
    assert not stale, "run `make docs`"


def test_each_flag_has_a_row_with_its_meaning():
    page = (ROOT / "docs/reference/flags.md").read_text()
    for command, text in call_pages.helps(WEIR):
        assert f"## weir {command}\n" in page
        for flag in set(re.findall(r"(?m)^ {2,10}(?:-\w, +)?(--[\w-]+)", text)) - {"--help"}:
            assert re.search(rf"(?m)^\| `(-\w, )?{flag}\b[^`]*` \| \S.+ \|$", page), flag
