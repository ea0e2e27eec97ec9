"""The manual against the code. `make docs` builds the site itself."""

import ast
import functools
import importlib
import re
import runpy

import pytest
import yaml
from helpers import PAGES, ROOT, code_blocks

import baselines_imit
from baselines_imit import registry, run
from baselines_imit.common import models
from baselines_imit.runs.plan import RunOptions, presets_of, settings_class

DOCS = ROOT / "docs"
SOURCES = sorted((ROOT / "baselines_imit").rglob("*.py"))
for_each_method = pytest.mark.parametrize("page", sorted((DOCS / "learners").glob("*.md")), ids=lambda it: it.stem)

# Words that a newcomer would not know in their sense here, and what to write instead.
FIELDS_WORDS = {
    "paid|pays|payments?": "rewarded, reward",
    "thinned|thinning": "subsampled",
    "step sizes?": "learning rate",
    "held out": "validation set",
    "true returns?": "environment return",
    "unbroken": "uninterrupted",
    "torn": "corrupt",
    "films?|filmed": "record a video",
    "the clone": "the BC policy",
    "(?:legacy|current) stack|both stacks": "TF1 or TF2 environment",
    "the originals|the forks": "the project's name",
}
PRIVATE = re.compile(rf"(?<![\w-])(?:{'|'.join(FIELDS_WORDS)})\b".replace(" ", r"\s"))


@functools.lru_cache(maxsize=None)
def read(path):
    return path.read_text("utf-8")


def prose(page):
    """Without its code."""
    return re.sub(r"```.*?```|`[^`]*`", "", read(page), flags=re.DOTALL)


def private_words(text):
    """Each with its replacement."""
    found = {" ".join(word.split()) for word in PRIVATE.findall(text.lower())}
    return {word: better for word in found for pattern, better in FIELDS_WORDS.items() if re.fullmatch(pattern, word)}


def names_in_column(text, heading):
    """What is in backticks under that heading, in all tables."""
    names = []
    for table in re.findall(r"(?:^\|.*\n)+", text, re.MULTILINE):
        header, _, *rows = [[cell.strip() for cell in re.split(r"(?<!\\)\|", line)] for line in table.splitlines()]
        if heading in header:
            names += [name for row in rows for name in re.findall(r"`([^`]+)`", row[header.index(heading)])]
    return names


# All pages.


@pytest.mark.slow
@pytest.mark.parametrize("name", ["python.md", "files.md", "imitation.md"])
def test_the_python_examples_run(monkeypatch, name):
    monkeypatch.setattr("baselines_imit.common.networks.mapping", dict(models.mapping))
    assert code_blocks(DOCS / name, "python")
    exec("\n".join(code_blocks(DOCS / name, "python")), {})


def test_links_lead_to_pages_and_headings():
    for page in [*PAGES, ROOT / "CONTRIBUTING.md"]:
        for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", prose(page)):
            target = page.parent / path if path else page
            assert target.exists(), (page, path)
            if anchor:
                headings = re.findall(r"^#+ (.*)", read(target), re.MULTILINE)
                assert anchor in [re.sub(r"[^\w -]", "", it.lower()).replace(" ", "-") for it in headings], (
                    page,
                    anchor,
                )


def test_the_navigation_has_every_guide():
    listed = re.findall(r"(?<= )[\w-]+\.md$", read(ROOT / "mkdocs.yml"), re.MULTILINE)
    assert sorted(listed) == sorted(page.name for page in DOCS.glob("*.md"))


def test_the_guide_shows_the_examples_as_they_are():
    blocks = [it.partition("\n") for it in code_blocks(DOCS / "extending.md", "python") if it.startswith("# examples/")]
    assert len(blocks) >= 2
    for header, _, code in blocks:
        assert read(ROOT / header[2:]).endswith(code)


@pytest.mark.parametrize("page", [*PAGES, ROOT / "CONTRIBUTING.md"], ids=lambda it: it.relative_to(ROOT).as_posix())
def test_a_page_uses_the_fields_words(page):
    assert private_words(prose(page)) == {}


def test_messages_and_help_texts_use_the_fields_words():
    found = {}
    for path in SOURCES:
        if PRIVATE.search(read(path).lower()):  # most files need no parsing
            nodes = list(ast.walk(ast.parse(read(path))))
            docstrings = {node.value for node in nodes if isinstance(node, ast.Expr)}
            values = [vars(node).get("value", vars(node).get("s")) for node in nodes if node not in docstrings]
            found[path.name] = private_words("\n".join(it for it in values if isinstance(it, str) and " " in it))
    assert {name: words for name, words in found.items() if words} == {}


def test_the_citation_is_of_this_version():
    assert yaml.safe_load(read(ROOT / "CITATION.cff"))["version"] == baselines_imit.__version__


# The methods' pages.


def test_the_table_of_learners_has_each_with_its_presets():
    rows = re.findall(r"^\| `(\w+)` \| .* \| (`.*`) \|$", read(DOCS / "learners.md"), re.MULTILINE)
    listed = {alg: re.findall(r"`(.*?)`", presets) for alg, presets in rows}
    assert listed == {alg: list(presets_of(alg)) for alg in registry.LEARNERS}


@for_each_method
def test_a_methods_page_has_its_paper_pseudocode_and_curve(page):
    assert "](https://" in read(page)
    assert code_blocks(page, "text")
    assert re.search(r"!\[.*\]\(.*\.png\)", read(page))


@for_each_method
def test_a_methods_page_names_real_settings(page):
    learners = [settings_class(alg) for alg in re.findall(r"run\.py --alg=(\w+)", read(page))]
    real = {name for settings in [RunOptions, *learners] for name in settings.spellings()}
    named = names_in_column(read(page), "Setting")
    assert named
    assert set(named) <= real


@for_each_method
def test_a_methods_page_names_real_functions(page):
    """Each is written as its path below baselines_imit, such as algorithms.gail.Discriminator.objective."""
    paths = names_in_column(read(page), "Function")
    assert paths
    for path in paths:
        module, member = re.fullmatch(r"([a-z_.\d]+)\.([A-Z].*|\w+)", path).groups()
        functools.reduce(getattr, member.split("."), importlib.import_module(f"baselines_imit.{module}"))


# The generated reference.


@pytest.fixture(scope="module")
def reference():
    """{path below reference/: page}."""
    sections = runpy.run_path(str(DOCS / "_site" / "reference.py"))["sections"]()
    return {path.partition("/")[2]: page for pages in sections.values() for path, page in pages.items()}


def flags_in_help(capsys, *words):
    run.main(["run.py", *words, "--help"])
    flags = set(re.findall(r"^  (--\w+)=", capsys.readouterr().out, re.MULTILINE))
    assert flags
    return flags


def test_the_reference_has_every_setting_in_the_source(reference):
    declared = {name for path in SOURCES for name in re.findall(r"^ +(\w+): .* = setting\(", read(path), re.MULTILINE)}
    documented = {name[2:] for page in reference.values() for name in names_in_column(page, "Setting")}
    assert len(declared) > 200
    assert declared - documented == {"samples"}  # a key of a sweep file, which comparisons.md describes


@pytest.mark.parametrize("alg", registry.LEARNERS)
def test_the_reference_has_a_learners_flags_and_presets(reference, capsys, alg):
    page = reference[f"learners/{alg}.md"]
    documented = names_in_column(page + reference["commands/train.md"], "Setting")
    assert flags_in_help(capsys, f"--alg={alg}", "--all") <= set(documented)
    assert re.findall(r"^### `(.*)`", page, re.MULTILINE) == list(presets_of(alg))


@pytest.mark.parametrize("command", run.COMMANDS)
def test_the_reference_has_a_commands_flags(reference, capsys, command):
    assert flags_in_help(capsys, command) == set(names_in_column(reference[f"commands/{command}.md"], "Setting"))


def test_the_reference_has_a_presets_values_and_exceptions(reference):
    tuned = reference["learners/gail.md"].split("### ")[1]
    assert "| `total_timesteps` | `1500000` | `500000` | `1500000` |" in tuned
    assert "| Pendulum | `gamma`: `0.98` |" in tuned


def test_the_reference_has_the_packages_names(reference):
    for name in set(baselines_imit.__all__) - {"envs"}:
        assert f"{{heading: {name}," in reference["api/baselines_imit.md"]
