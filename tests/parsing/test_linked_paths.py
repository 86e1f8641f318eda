"""The links in an agent's instructions."""

import pytest

from supervisor.parsing.imports import linked_paths

FILES = "https://github.com/lab/demo/blob/main"


@pytest.mark.parametrize(
    ("text", "path"),
    [
        ('[a](docs/a.md "Title")', "docs/a.md"),
        ("[a](\n  ./a.md#part\n)", "./a.md"),
        ("[a](<my docs/a.md>)", "my docs/a.md"),
        ("[a](my%20docs/a\\_b.md?plain=1)", "my docs/a_b.md"),
        ("[a](app/(shop)/q&amp;a.md)", "app/(shop)/q&a.md"),
        ("[a](a.py:12)", "a.py"),
        ("> [a]:\n  /docs/a.md 'Title'", "/docs/a.md"),
        ("```\n![a](a.png)\n```", "a.png"),
        ('<a href="docs/a.md">a</a>', "docs/a.md"),
        ("[a](mdc:docs/a.md)", "docs/a.md"),
        ("Use #file:../a.md", "../a.md"),
        ("#[[file:api.yml]]", "api.yml"),
        ("[a](https://github.com/Lab/demo/blob/main/docs/a.md#L3)", "/docs/a.md"),
    ],
)
def test_each_way_to_write_a_link_gives_its_path(text, path):
    assert linked_paths(text, FILES) == {path}


def test_links_that_leave_the_repository_or_stay_on_the_page_give_none():
    text = "[a](#top) [b](mailto:a@b.md) [c](//x.org/a.md) [d](https://github.com/lab/other/blob/main/a.md) `a.md`"
    assert linked_paths(text, FILES) == set()
