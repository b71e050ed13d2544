"""Every link and every command in the manual names something that is there."""

import re
from importlib.util import find_spec

import pytest

from pages import PAGES, commands
from studies import ROOT, call

pytestmark = pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))

_CODE = re.compile(r"```.*?```", re.DOTALL)


def anchors(page):
    """Those that GitHub gives the page's headings."""
    headings = re.findall(r"^#+ (.*)", _CODE.sub("", page.read_text()), re.MULTILINE)
    return [re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings]


def test_every_link_leads_to_a_file_and_to_one_heading(page):
    for link in re.findall(r"\]\((?!https://)(.*?)\)", _CODE.sub("", page.read_text())):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        assert target.exists(), link
        if anchor:
            assert anchors(target).count(anchor) == 1, link


def test_every_page_can_be_reached_from_the_readme(page):
    linked_from = (ROOT / "README.md").read_text() + (ROOT / "CONTRIBUTING.md").read_text()
    assert page == ROOT / "README.md" or f"]({page.relative_to(ROOT)})" in linked_from


def test_every_file_of_the_source_that_is_named_is_there(page):
    for path in re.findall(r"`((?:wauc|pipelines|tests|benchmarks)/[\w/.]*)`", page.read_text()):
        assert (ROOT / path).exists(), path


def test_every_command_has_its_options_its_target_or_its_module(page):
    targets = re.findall(r"^([\w-]+):", (ROOT / "Makefile").read_text(), re.MULTILINE)
    for block in re.findall(r"```sh\n(.*?)```", page.read_text(), re.DOTALL):
        for program, *arguments in commands(block):
            if program == "wauc":
                options = re.findall(r"--[\w-]+", call(arguments[0], "--help"))
                assert {word for word in arguments if word.startswith("--")} <= set(options)
            elif program == "make":
                assert arguments[0] in targets
            elif program == "python" and arguments[0] == "-m":
                assert find_spec(arguments[1]), arguments[1]
