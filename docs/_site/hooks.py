"""MkDocs hooks: add the generated reference, and the files outside docs/ that pages link to.

Pages link to one another as they lie in the repository, so that they read as plain Markdown too. A link that leaves
docs/, or leads to a folder, gets a page under repository/ on the site.
"""

import posixpath
import re
from pathlib import Path

import reference  # MkDocs puts this folder on the path
from mkdocs.structure.files import File

ROOT = Path(__file__).resolve().parents[2]
DOCS = ROOT / "docs"
LINK = re.compile(r"(?<=\]\()[\w./-]+(?=[)#])")

_generated = {}  # the text of each page of the reference, by its path on the site
_sources = {}  # the file or folder of each other page, by its path on the site


def on_config(config):
    sections = reference.sections()
    nav = {title: pages for entry in config.nav for title, pages in entry.items()}
    nav["Methods"] += _method_pages()
    for title, pages in sections.items():
        nav["Reference"].append({title: list(pages)})
        _generated.update(pages)


def on_files(files, config):
    _sources.clear()
    waiting = [DOCS / file.src_uri for file in files.documentation_pages()]
    while waiting:
        source = waiting.pop()
        path = _site_path(source)
        if path in _sources or not path.endswith(".md") or not source.exists():
            continue
        _sources[path] = source
        text = _markdown_of(source)
        waiting += [(source.parent / link).resolve() for link in LINK.findall(text)]
        if path.startswith("repository/"):
            files.append(File.generated(config, path, content=text))
    for path, text in _generated.items():
        files.append(File.generated(config, path, content=text))


def on_page_markdown(markdown, page, **_):
    path = page.file.src_uri
    if path not in _sources:
        return markdown

    def on_the_site(link):
        target = _site_path((_sources[path].parent / link.group()).resolve())
        return posixpath.relpath(target, posixpath.dirname(path) or ".")

    return LINK.sub(on_the_site, markdown) + _links_to_the_reference(path, markdown)


def _method_pages():
    listed = re.findall(r"\]\((learners/[\w-]+\.md)", (DOCS / "learners.md").read_text("utf-8"))
    found = [f"learners/{page.name}" for page in sorted((DOCS / "learners").glob("*.md"))]
    return list(dict.fromkeys([*listed, *found]))


def _site_path(source):
    if DOCS in source.parents and not source.is_dir():
        return source.relative_to(DOCS).as_posix()
    suffix = "" if source.suffix == ".md" else ".md"
    return f"repository/{source.relative_to(ROOT).as_posix()}{suffix}"


def _markdown_of(source):
    if source.suffix == ".md":
        return source.read_text("utf-8")
    title = f"# `{source.relative_to(ROOT).as_posix()}`\n\n"
    if source.is_dir():
        names = sorted(it.name for it in source.iterdir() if not it.name.startswith((".", "__")))
        return title + "".join(f"- [{name}]({source.name}/{name})\n" for name in names)
    return f"{title}````{source.suffix[1:]}\n{source.read_text('utf-8')}````\n"


def _links_to_the_reference(path, markdown):
    """A method's page ends with a link to the settings of the learner in its first command."""
    command = re.search(r"--alg=(\w+)", markdown)
    if not path.startswith("learners/") or command is None:
        return ""
    alg = command.group(1)
    return f"\n\nThe reference has [every setting and preset of `{alg}`](../reference/learners/{alg}.md).\n"
