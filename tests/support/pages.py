"""The manual's pages, and the examples in them."""

import re
import shlex
from itertools import dropwhile, groupby

from studies import ROOT

PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md"), *ROOT.glob("benchmarks/*.md")])


def examples(page, language, heading=None):
    """The page's blocks of code in this language; with a heading, only those of that section."""
    text = (ROOT / page).read_text()
    if heading:
        _, text = text.split(f"\n## {heading}\n")
        text, *_ = text.split("\n## ")
    found = re.findall(rf"```{language}\n(.*?)```", text, re.DOTALL)
    assert found, (page, heading)
    return found


def commands(block):
    """Each command of a block of shell, as its words. Comments, and variables that are set for it, are left out."""
    text = re.sub(r" +# .*|\\\n", "", block)
    lexer = shlex.shlex(text, posix=True, punctuation_chars="();&\n")
    lexer.whitespace = " "
    lexer.whitespace_split = True
    found = []
    for is_separator, words in groupby(lexer, key=lambda word: set(word) <= set("();&\n")):
        command = list(dropwhile(re.compile("[A-Z_]+=").match, words))
        if command and not is_separator:
            found.append(command)
    return found
