"""The manual's links, commands, examples and quoted messages are true to the code."""

import ast
import re
import shlex
import tomllib
from functools import cache

import pytest
from django.core.management import get_commands, load_command_class

from common import yaml_text
from import_export.apply import apply
from import_export.sections import SECTIONS
from runs.models import Status
from tests.support.site import ROOT

PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])
EXAMPLE_FILES = sorted(ROOT.glob("docs/examples/*.yaml"))
FENCE = re.compile(r"^ *```(\w*)\n(.*?)^ *```$", re.M | re.S)
CODE_SPAN = re.compile(r"`([^`]+)`")
PLACEHOLDER = re.compile(r"%\(\w+\)[sdar]|\{\w+\}")
# An example that shows only some keys of a job is laid over this one.
JOB = {"source": "shop", "target": "warehouse", "tables": ["orders"]}


def name_of(path):
    return str(path.relative_to(ROOT))


def prose(page):
    return FENCE.sub("", page.read_text())


def blocks(page, language):
    return [text for tag, text in FENCE.findall(page.read_text()) if tag == language]


def anchors(page):
    """As GitHub makes them of the headings."""
    found = set()
    for heading in re.findall(r"^#+ (.*)", prose(page), re.M):
        slug = re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-")
        numbered = (f"{slug}-{number}" for number in range(1, len(found) + 1))
        found.add(next(each for each in (slug, *numbered) if each not in found))
    return found


def links(page):
    targets = re.findall(r"\]\(([^)\s]+)\)", CODE_SPAN.sub("", prose(page)))
    return [target for target in targets if not re.match(r"\w+:", target)]


def resolves(page, link):
    file, _, anchor = link.partition("#")
    target = page.parent / file if file else page
    return target.exists() and (not anchor or anchor in anchors(target))


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_every_link_and_anchor_resolves(page):
    assert [link for link in links(page) if not resolves(page, link)] == []


@pytest.mark.parametrize("readme", ["README.md", "README.zh-CN.md"])
def test_the_readme_lists_every_page(readme):
    assert set(map(name_of, ROOT.glob("docs/*.md"))) - set(links(ROOT / readme)) == set()


def test_the_checklists_name_files_that_exist():
    spans = CODE_SPAN.findall(prose(ROOT / "CONTRIBUTING.md"))
    paths = [span for span in spans if "/" in span]
    assert paths
    assert [path for path in paths if not (ROOT / path).exists()] == []


def commands_shown():
    """Each command line, and whether it stands in a script and so must be complete."""
    for page in PAGES + EXAMPLE_FILES:
        script = "".join(blocks(page, "sh")) if page in PAGES else page.read_text()
        spans = [" ".join(span.split()) for span in CODE_SPAN.findall(prose(page))]
        for lines, is_whole in ((script, True), ("\n".join(spans), False)):
            for line in re.findall(r"(?:manage\.py|^syncdeck) ([a-z].*)", lines, re.M):
                yield pytest.param(line, is_whole, id=f"{page.name}: {line}")


@pytest.mark.parametrize(("line", "is_whole"), list(commands_shown()))
def test_every_command_is_accepted_by_its_parser(line, is_whole):
    # Brackets mark what is optional, and a comma or a full stop ends a command in a message.
    name, *arguments = shlex.split(re.sub(r"[][]|[,.]( .*)?$", "", line), comments=True)
    parser = load_command_class(get_commands()[name], name).create_parser("manage.py", name)
    parser.allow_abbrev = False
    if arguments or is_whole:
        parser.parse_args(arguments)


def yaml_examples():
    for page in PAGES:
        for number, text in enumerate(blocks(page, "yaml"), 1):
            if not text.startswith("scrape_configs:"):  # Prometheus's own file
                yield pytest.param(text, id=f"{page.name}-{number}")
    yield from (pytest.param(file.read_text(), id=file.name) for file in EXAMPLE_FILES)


@pytest.mark.parametrize("text", list(yaml_examples()))
def test_every_yaml_example_is_a_valid_job_file(
    text, shop, warehouse, make_datasource, monkeypatch
):
    for name in re.findall(r"\$\{(\w+_PASSWORD)\}", text):
        monkeypatch.setenv(name, "secret")
    for exports in re.findall(r"^# +export (.*)", text, re.M):
        for assignment in shlex.split(exports):
            monkeypatch.setenv(*assignment.split("=", 1))

    document = yaml_text.load(text)
    if not document.data.keys() & SECTIONS.keys():
        jobs = {"orders": JOB, "customers": JOB, "example": JOB | document.data}
        document.data = {"jobs": jobs}
    own_datasources = document.data.get("datasources", {})
    # Only the command checks jobs, so `apply` opens nothing but the source of a pattern.
    assert not (own_datasources and "pattern:" in text)
    shop.execute("create table order_lines (id integer primary key)")
    for name, system in {"shop": shop, "warehouse": warehouse}.items():
        if name not in own_datasources:
            make_datasource(system, name)
    assert apply(document).faults == []


def texts_in(file):
    """Its strings, with … in place of whatever is filled in."""
    if file.suffix == ".html":
        yield file.read_text()
        return
    for node in ast.walk(ast.parse(file.read_text())):
        if isinstance(node, ast.JoinedStr):
            yield "".join(p.value if isinstance(p, ast.Constant) else "…" for p in node.values)
        elif isinstance(node, ast.Constant) and isinstance(node.value, str):
            yield PLACEHOLDER.sub("…", node.value)


@cache
def source_texts():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())
    packages = project["tool"]["importlinter"]["root_packages"]
    files = [file for package in packages for file in (ROOT / package).rglob("*.py")]
    files += ROOT.glob("templates/**/*.html")
    return "\n".join(text for file in files for text in texts_in(file))


def test_every_quoted_message_is_in_the_source():
    cells = re.findall(r"^\| (.*?) \|", prose(ROOT / "docs/troubleshooting.md"), re.M)
    quoted = [CODE_SPAN.findall(cell) for cell in cells if cell != "Message"]
    assert quoted
    assert all(quoted)
    assert [text for row in quoted for text in row if text not in source_texts()] == []


def test_the_diagram_has_the_states_of_a_run():
    [diagram] = blocks(ROOT / "docs/runs.md", "mermaid")
    states = re.findall(r'state "(.*)" as (\w+)', diagram)
    assert {value: label for label, value in states} == dict(Status.choices)
    assert set(re.findall(r"--> (\w+)", diagram)) == set(Status.values)
