"""Each link of each page leads somewhere, and so does each page that the source names."""

import re

import pytest

from tests.manual.pages import FENCE, all_pages
from tests.support.command import ROOT


def prose_of(path):
    return FENCE.sub("", path.read_text())


def anchors_of(path):
    """As GitHub makes them of the headings."""
    headings = re.findall(r"^#+ (.*)", prose_of(path), re.MULTILINE)
    return [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]


def links_of(page):
    """Each within the repository, as a file and an anchor."""
    path = ROOT / page
    for target in re.findall(r"\]\((\S+?)\)", re.sub(r"`[^`\n]*`", "", prose_of(path))):
        if not target.startswith("https://"):
            file, _, anchor = target.partition("#")
            yield (path.parent / file).resolve() if file else path, anchor


@pytest.mark.parametrize("page", all_pages())
def test_no_link_is_broken(page):
    broken = [
        f"{file.relative_to(ROOT)}#{anchor}"
        for file, anchor in links_of(page)
        if not file.exists() or (anchor and anchors_of(file).count(anchor) != 1)
    ]
    assert not broken


def test_each_page_is_in_an_index():
    indexes = [page for page in all_pages() if page.endswith("README.md")]
    listed = {file for index in indexes for file, _ in links_of(index)}
    assert [p for p in all_pages() if p.startswith("docs/") and ROOT / p not in listed] == []


def test_messages_and_comments_name_pages_that_exist():
    folders = ["bench", "examples", "include", "python", "src", "tests", "tools"]
    files = [file for name in folders for file in (ROOT / name).rglob("*.*")]
    sources = [file.read_text() for file in files if file.suffix in (".cc", ".h", ".py", ".txt")]
    named = set(re.findall(r"(?<!/)docs/[\w/-]+\.md", "".join(sources)))
    assert named
    assert [page for page in sorted(named) if not (ROOT / page).exists()] == []
