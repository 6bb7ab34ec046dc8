"""The pages agree with each other and with the tree."""

import re

import pytest
from pages import PAGES, ROOT, blocks, fenced, prose, read

# The tests of each language compile or run all that language's blocks in its page.
TESTED_PAGES = {
    "python": "docs/python.md",
    "go": "docs/go.md",
    "java": "docs/java.md",
    "c": "docs/c.md",
    "sh": "docs/cli.md",
}
SNIPPETS = [(label, code) for label, code in fenced("README.md") if not label.startswith("rust")]
DOCTESTED = re.findall(r'include_str!\("\.\./(.*?)"\)', read("tests/readme.rs"))


def has_lines(whole, part):
    def unindented(code):
        return "\n" + "".join(line.strip() + "\n" for line in code.splitlines())

    return unindented(part) in unindented(whole)


def links(page):
    found = re.findall(r"\]\(([^)\s]+)\)", prose(page))
    return [link for link in found if not re.match(r"[a-z]+:", link)]


def anchors(page):
    """As GitHub names them."""
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    names = [re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings]
    repeats = [names[:place].count(name) for place, name in enumerate(names)]
    return {f"{name}-{n}" if n else name for name, n in zip(names, repeats, strict=True)}


def target(page, link):
    path = link.partition("#")[0]
    return ((ROOT / page).parent / path).resolve() if path else (ROOT / page).resolve()


@pytest.mark.parametrize("page", PAGES)
def test_every_relative_link_and_anchor_resolves(page):
    def resolves(link):
        path, anchor = target(page, link), link.partition("#")[2]
        return path.exists() and (not anchor or anchor in anchors(path))

    assert [link for link in links(page) if not resolves(link)] == []


def test_the_readme_links_to_every_page():
    linked = {target("README.md", link) for link in [*links("README.md"), "README.md"]}
    assert [page for page in PAGES if (ROOT / page).resolve() not in linked] == []


def test_each_snippet_of_the_readme_is_in_a_tested_block_of_its_languages_page():
    # test_readme.py has the first three, which are the quick start.
    make, *snippets = SNIPPETS[3:]
    assert [line.split()[:2] for line in make[1].splitlines()] == [
        ["make", "demo"],
        ["make", "test"],
    ]
    assert {language for language, _ in snippets} == set(TESTED_PAGES)
    for language, code in snippets:
        page = TESTED_PAGES[language]
        assert any(has_lines(block, code) for block in blocks(page, language)), f"{page}:\n{code}"


def test_every_rust_block_is_a_doctest_or_a_part_of_the_plugin_example():
    plugin = read("examples/plugin.rs")
    for page in PAGES:
        for label, code in fenced(page):
            if page in DOCTESTED:
                assert label, f"{page} has a block with no language"
                assert "ignore" not in label, page
            elif label.startswith("rust"):
                assert all(has_lines(plugin, part) for part in code.split("\n\n")), (
                    f"{page}:\n{code}"
                )


def test_every_make_target_that_a_page_names_exists():
    included = re.search(r"^include (.*)", read("Makefile"), re.MULTILINE)[1].split()
    rules = "".join(map(read, ["Makefile", *included]))
    targets = set(re.findall(r"^([a-z-]+):", rules, re.MULTILINE))
    for page in PAGES:
        named = re.findall(r"`make ([a-z-]+)", prose(page))
        named += re.findall(r"^make ([a-z-]+)", "".join(blocks(page, "sh")), re.MULTILINE)
        assert set(named) <= targets, page
