"""From a DataX plugin's name to the code that stands in for it."""

from collections.abc import Callable
from typing import Any

from engine.connectors import KIND_OF_PLUGIN, connector_class
from engine.connectors.base import CANNOT_UNDO, DIRECT_HINT
from engine.datax.options import DATAX_HINT, Options
from engine.errors import SyncError
from engine.messages import compose
from engine.messages import gettext as _
from engine.transfer import Context, Reader, Writer
lazy from engine.connectors.stream import TEMPLATES, StreamReader, StreamWriter

_STREAM = "stream"


def make_reader(plugin: Options, context: Context) -> Reader:
    family = _family(plugin.text("name"), "reader")
    if family == _STREAM:
        return StreamReader(plugin.block("parameter"), context)
    return connector_class(KIND_OF_PLUGIN[family]).reader(plugin.block("parameter"), context)


def make_writer(plugin: Options, context: Context) -> Writer:
    family = _family(plugin.text("name"), "writer")
    if family == _STREAM:
        return StreamWriter(plugin.block("parameter"), context)
    system, options = connector_class(KIND_OF_PLUGIN[family]), plugin.block("parameter")
    if not (system.all_or_nothing or options.flag("directWrite")):
        raise SyncError(compose(t"{_(CANNOT_UNDO, system=_(system.label))} {_(DIRECT_HINT)}"))
    return system.writer(options, context)


def plugin_names(role: str) -> list[str]:
    """The engine's every "reader", or every "writer"."""
    return [family + role for family in (*KIND_OF_PLUGIN, _STREAM)]


def plugin_template(role: str, name: str) -> dict[str, Any]:
    family = _family(name, role)
    both = TEMPLATES if family == _STREAM else connector_class(KIND_OF_PLUGIN[family]).templates()
    return {"name": name, "parameter": both[role == "writer"]}


def job_template(
    reader: str, writer: str, template: Callable[[str, str], Any] = plugin_template
) -> dict[str, Any]:
    content = {"reader": template("reader", reader), "writer": template("writer", writer)}
    return {"job": {"setting": {"speed": {"channel": 1}}, "content": [content]}}


def _family(name: str, role: str) -> str:
    if name not in plugin_names(role):
        raise SyncError(
            _(
                "The built-in engine has no {role} {name}, only {choices}. {hint}",
                role=role,
                name=repr(name),
                choices=", ".join(plugin_names(role)),
                hint=_(DATAX_HINT),
            )
        )
    return name.removesuffix(role)
