"""The manual's Python examples run, on a toy pipeline where the demo would be."""

import re

import pytest

from . import toy

PAGES = [toy.ROOT / "README.md", *sorted((toy.ROOT / "docs").glob("*.md"))]
EXAMPLES = {
    f"{page.name}-{number}": code
    for page in PAGES
    for number, code in enumerate(re.findall(r"```python\n(.*?)```", page.read_text("utf-8"), re.S))
}


@pytest.mark.parametrize("name", EXAMPLES)
def test_an_example_runs_and_prints(name, tmp_path, monkeypatch, capsys):
    (tmp_path / "training").mkdir()
    toy.combined().to_disk(tmp_path / "training" / "demo")
    monkeypatch.chdir(tmp_path)
    exec(EXAMPLES[name], {})
    assert capsys.readouterr().out


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files(page):
    targets = re.findall(r"\]\((?!https:)([^)#]+)", page.read_text("utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []
