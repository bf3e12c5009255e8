"""From a DataX plugin's name to the code that stands in for it."""

from typing import Any

from engine.connectors import KIND_OF_PLUGIN, connector_class
from engine.connectors.base import CANNOT_UNDO, DIRECT_HINT
from engine.datax.options import DATAX_HINT, Options
from engine.errors import SyncError
from engine.messages import gettext as _
from engine.transfer import Context, Reader, Writer
lazy from engine.connectors.stream import TEMPLATES, StreamReader, StreamWriter

_STREAM = "stream"
_FAMILIES = (*KIND_OF_PLUGIN, _STREAM)


def has_plugin(name: str, role: str) -> bool:
    """Whether the engine has this "reader" or "writer"."""
    return name in [family + role for family in _FAMILIES]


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
        raise SyncError(f"{_(CANNOT_UNDO, system=_(system.label))} {_(DIRECT_HINT)}")
    return system.writer(options, context)


def job_template(reader: str, writer: str) -> dict[str, Any]:
    content = {
        "reader": {"name": reader, "parameter": _templates(_family(reader, "reader"))[0]},
        "writer": {"name": writer, "parameter": _templates(_family(writer, "writer"))[1]},
    }
    return {"job": {"setting": {"speed": {"channel": 1}}, "content": [content]}}


def _templates(family: str) -> tuple[dict[str, Any], dict[str, Any]]:
    if family == _STREAM:
        return TEMPLATES
    return connector_class(KIND_OF_PLUGIN[family]).templates()


def _family(name: str, role: str) -> str:
    if not has_plugin(name, role):
        ours = ", ".join(family + role for family in _FAMILIES)
        raise SyncError(
            _(
                "The built-in engine has no {role} {name}, only {choices}. {hint}",
                role=role,
                name=repr(name),
                choices=ours,
                hint=_(DATAX_HINT),
            )
        )
    return name.removesuffix(role)
