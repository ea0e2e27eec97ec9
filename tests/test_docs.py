import re

import pytest
from helpers import PAGES, ROOT, code_blocks

from baselines_imit import run
from baselines_imit.common import models

DOCS = ROOT / "docs"


@pytest.mark.parametrize("name", ["python.md", "files.md", "imitation.md"])
def test_the_python_examples_run(monkeypatch, name):
    monkeypatch.setattr("baselines_imit.common.networks.mapping", dict(models.mapping))
    assert code_blocks(DOCS / name, "python")
    exec("\n".join(code_blocks(DOCS / name, "python")), {})


def test_links_lead_to_pages_and_headings():
    for page in PAGES:
        for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
            target = page.parent / path if path else page
            assert target.exists(), (page, path)
            if anchor:
                headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.MULTILINE)
                assert anchor in [heading.lower().replace(" ", "-") for heading in headings], (page, anchor)


@pytest.mark.parametrize("page", sorted((DOCS / "learners").glob("*.md")), ids=lambda it: it.stem)
def test_a_learners_page_names_real_settings(page, capsys):
    text = page.read_text("utf-8")
    run.main(["run.py", *re.findall(r"--(?:alg|env)=\S+", text)[:2], "--help", "--all"])
    real = set(re.findall(r"^  --(\w+)=", capsys.readouterr().out, re.MULTILINE))
    rows = re.search(r"\| Setting .*?\n\n", text, re.DOTALL).group().splitlines()[2:-1]
    named = {name for row in rows for name in re.findall(r"`(\w+)`", row.split("|")[1])}
    assert named
    assert named <= real


def test_the_guide_shows_the_examples_as_they_are():
    blocks = [it.partition("\n") for it in code_blocks(DOCS / "extending.md", "python") if it.startswith("# examples/")]
    assert len(blocks) >= 2
    for header, _, code in blocks:
        assert (ROOT / header[2:]).read_text().endswith(code)
