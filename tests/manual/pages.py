"""Reads the manual."""

import re
from pathlib import Path

ROOT = Path(__file__).parents[2]
PAGES = sorted(
    str(path.relative_to(ROOT)) for path in [*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")]
)
FENCED = re.compile(r"^```(\S*)\n(.*?)^```$", re.DOTALL | re.MULTILINE)


def read(page):
    return (ROOT / page).read_text(encoding="utf-8")


def fenced(page):
    """Each block of the page, as its fence's label and its code."""
    return FENCED.findall(read(page))


def blocks(page, language):
    return [code for label, code in fenced(page) if label.split(",")[0] == language]


def prose(page):
    return FENCED.sub("", read(page))


def only(pattern, text):
    (match,) = re.findall(pattern, text, re.MULTILINE)
    return match
