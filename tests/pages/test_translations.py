"""Every text is marked, and every marked text is in the compiled Chinese catalogue."""

import ast
import gettext
import re

from babel.messages.pofile import read_po
from django.utils import translation
from django.utils.translation.template import templatize

from tests.support.servers import free_port
from tests.support.site import ROOT

_FOLDER = ROOT / "locale/zh_Hans/LC_MESSAGES"
_MARKER = re.compile(r"_|n?p?gettext(_lazy|_noop)?")
_STRING = r"""u?(?:'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*")"""
_TEMPLATE_CALL = re.compile(rf"\b(?:_|n?p?gettext)\({_STRING}(?:, {_STRING})*(?:, count)?\)")
_PLACEHOLDER = re.compile(r"%(?:\(\w+\))?[.\d]*[sdfra]|\$?\{\w+\}|</?code>")
_NAMES = {"Syncdeck", "DataX", "API", "NULL", "WHERE", "English", "v"}
_TEMPLATES = sorted((ROOT / "templates").rglob("*.html"))


def marked_texts():
    """As keys of a compiled catalogue, with a context before its text."""
    packages = [path.parent for path in ROOT.glob("*/__init__.py") if path.parent.name != "tests"]
    sources = [path.read_text() for package in packages for path in package.rglob("*.py")]
    for template in _TEMPLATES:
        sources += _TEMPLATE_CALL.findall(templatize(template.read_text()))
    for node in (node for source in sources for node in ast.walk(ast.parse(source))):
        name = getattr(getattr(node, "func", None), "id", "")
        if _MARKER.fullmatch(name) and isinstance(node.args[0], ast.Constant):
            yield "\x04".join(each.value for each in node.args[: 2 if "p" in name[:2] else 1])


def compiled():
    with (_FOLDER / "django.mo").open("rb") as file:
        catalogue = gettext.GNUTranslations(file)._catalog
    return {
        key[0] if isinstance(key, tuple) else key: text for key, text in catalogue.items() if key
    }


def test_each_marked_text_is_translated():
    texts = set(marked_texts())
    assert {"Paste a URL", "Sample rows", "verb\x04Run", "Add %(number)s table"} <= texts
    assert texts - compiled().keys() == set(), "Run make messages, translate, and run it again."


def test_the_compiled_catalogue_is_that_of_its_source():
    with (_FOLDER / "django.po").open("rb") as file:
        messages = [message for message in read_po(file) if message.id]
    texts = [each.string[0] if each.pluralizable else each.string for each in messages]
    assert sorted(texts) == sorted(compiled().values())


def test_a_translation_keeps_its_placeholders():
    for english, chinese in compiled().items():
        ours, theirs = (set(_PLACEHOLDER.findall(text)) for text in (english, chinese))
        # Chinese has one form for both, which may name a number that the singular leaves out.
        assert ours <= theirs, english
        assert all(each.startswith("%") for each in theirs - ours), english


def test_the_engine_marks_each_refusal_and_fills_in_each_placeholder():
    faults, marked = [], 0
    for path in (ROOT / "engine").rglob("*.py"):
        for call in ast.walk(ast.parse(path.read_text())):
            name = getattr(getattr(call, "func", None), "id", "")
            if name == "_" and isinstance(call.args[0], ast.Constant):
                given, marked = {each.arg for each in call.keywords}, marked + 1
                wanted = set(re.findall(r"(?<![${])\{(\w+)\}", call.args[0].value))
                if None not in given and wanted != given:
                    faults.append(f"{path}:{call.lineno}")
            elif name.endswith(("SyncError", "MissingTableError", "RowError")) and call.args:
                parts = getattr(call.args[0], "values", call.args[:1])
                texts = [each.value for each in parts if isinstance(each, ast.Constant)]
                if re.search("[a-z]{2}", "".join(texts)):
                    faults.append(f"{path}:{call.lineno}")
    assert (faults, marked > 300) == ([], True)


def test_a_connectors_refusal_is_in_the_viewers_language(api):
    body = {"url": f"mysql://etl@127.0.0.1:{free_port()}/shop"}
    for language, words in (("zh-CN", "没有服务在监听"), ("en", "Nothing listens")):
        answer = api.post("/api/datasources/test/", body, HTTP_ACCEPT_LANGUAGE=language)
        assert words in answer.json()["settings"]["port"][0]


def test_a_runs_cause_is_in_the_sites_language_and_holds_no_value(
    make_job, run_job, warehouse, settings
):
    settings.LANGUAGE_CODE = "zh-hans"
    warehouse.execute("create table orders (id integer primary key, item integer) strict")
    with translation.override("zh-hans"):
        run = run_job(make_job())
    assert (run.status, "被拒绝" in run.cause, "kettle" in run.cause) == ("failed", True, False)


def test_no_template_has_unmarked_words():
    unmarked = {}
    for template in _TEMPLATES:
        html = template.read_text()
        marked = r"\{% blocktranslate.*?endblocktranslate %\}|\{%.*?%\}|\{\{.*?\}\}|\{#.*?#\}"
        html = re.sub(rf"{marked}|<(code|pre)\b.*?</\1>|\$\{{\w+\}}|&\w+;", " ", html, flags=re.S)
        spoken = re.findall(r'\b(?:title|aria-label|placeholder|alt|data-confirm)="([^"]*)"', html)
        shown = re.sub(r'<[^>]*>|[\w-]+="[^"]*"', " ", html)
        words = re.findall("[A-Za-z]+", " ".join([shown, *spoken]))
        if found := set(words) - _NAMES:
            unmarked[template.name] = found
    assert unmarked == {}
