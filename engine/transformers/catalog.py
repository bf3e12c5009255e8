"""The transformers on offer, their arguments, and the column that each leaves."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

from engine.datax import phone_mask
from engine.datax.options import DATAX_HINT
from engine.errors import SyncError
from engine.messages import gettext as _
from engine.messages import gettext_noop
from engine.plans import Transform
from engine.schema import Column, ColumnType, Kind, Trait
from engine.transformers import edits, filters

# Padding multiplies a batch's size, and memory is bounded.
_LONGEST_PAD = 10_000


@dataclass(frozen=True)
class Argument:
    label: str
    example: str
    choices: tuple[str, ...] = ()
    # It is a whole number from 0 to this.
    most: int | None = None
    may_be_empty: bool = False

    def read(self, text: str, transformer: str) -> int | str:
        if self.most is not None:
            if re.fullmatch(r"\+?[0-9]{1,10}", text.strip()) and int(text) <= self.most:
                return int(text)
            problem = _(
                "must be a whole number from 0 to {most}, not {text}",
                most=self.most,
                text=repr(text),
            )
        elif self.choices:
            for choice in self.choices:
                if choice.lower() == text.strip().lower():
                    return choice
            choices = ", ".join(self.choices)
            problem = _("must be one of {choices}, not {text}", choices=choices, text=repr(text))
        elif text or self.may_be_empty:
            return text
        else:
            problem = _("must not be empty")
        argument = _(self.label).lower()
        raise SyncError(
            _(
                "The {argument} of {transformer} {problem}.",
                argument=argument,
                transformer=transformer,
                problem=problem,
            )
        )


@dataclass(frozen=True)
class Transformer:
    label: str
    arguments: tuple[Argument, ...]
    # Takes the column's text and the arguments. A filter has none.
    edit: Callable[..., Any] | None = None


_START = Argument(gettext_noop("Start"), "3", most=2**31 - 1)
_LENGTH = Argument(gettext_noop("Length"), "4", most=2**31 - 1)

TRANSFORMERS = {
    "dx_substr": Transformer(gettext_noop("Keep a part"), (_START, _LENGTH), edits.substring),
    "dx_replace": Transformer(
        gettext_noop("Mask or replace a part"),
        (_START, _LENGTH, Argument(gettext_noop("Replacement"), "****", may_be_empty=True)),
        edits.replace,
    ),
    phone_mask.NAME: Transformer(gettext_noop("Mask a phone number"), (), edits.mask_phone),
    "dx_pad": Transformer(
        gettext_noop("Pad to a length"),
        (
            Argument(gettext_noop("Side"), "l", ("l", "r")),
            replace(_LENGTH, example="10", most=_LONGEST_PAD),
            Argument(gettext_noop("Padding"), "0"),
        ),
        edits.pad,
    ),
    "dx_digest": Transformer(
        gettext_noop("Hash"),
        (
            Argument(gettext_noop("Algorithm"), "md5", ("md5", "sha1")),
            Argument(gettext_noop("Letter case"), "toLowerCase", ("toLowerCase", "toUpperCase")),
        ),
        edits.digest,
    ),
    "dx_filter": Transformer(
        gettext_noop("Drop matching rows"),
        (
            Argument(gettext_noop("Operator"), "=", filters.OPERATORS),
            Argument(gettext_noop("Value"), "null"),
        ),
    ),
}


def read_arguments(transform: Transform) -> list[Any]:
    """The arguments as numbers and canonical choices."""
    name = transform.name
    if name not in TRANSFORMERS:
        raise SyncError(
            _(
                "The built-in engine has no transformer {name}, only {names}. {hint}",
                name=name,
                names=", ".join(TRANSFORMERS),
                hint=_(DATAX_HINT),
            )
        )
    expected = TRANSFORMERS[name].arguments
    if len(transform.arguments) != len(expected):
        labels = ", ".join(_(argument.label).lower() for argument in expected)
        raise SyncError(
            _(
                "{name} takes {count} arguments ({labels}), not {given}.",
                name=name,
                count=len(expected),
                labels=labels,
                given=len(transform.arguments),
            )
        )
    pairs = zip(expected, transform.arguments, strict=True)
    return [argument.read(text, name) for argument, text in pairs]


def validate(transform: Transform) -> None:
    arguments = read_arguments(transform)
    if transform.name == "dx_filter" and arguments[0].endswith("like"):
        filters.matcher(arguments[1])


def result_column(column: Column, transforms: Sequence[Transform]) -> Column:
    """The column after those transforms: text, with its greatest length where that is known."""
    for transform in transforms:
        arguments = read_arguments(transform)
        length = column.type.length if column.type.kind == Kind.TEXT else None
        nullable = column.nullable
        match transform.name, arguments:
            case "dx_substr", [_, most]:
                length = min(most, length or most)
            case "dx_replace", [start, span, text] if length is not None:
                length = max(length - span, min(start, length)) + len(text)
            case "dx_pad", [_, length, _]:
                nullable = False
            case "dx_digest", [algorithm, _]:
                length, nullable = {"md5": 32, "sha1": 40}[algorithm], False
            case "dx_filter", _:
                continue
        traits = (
            column.type.traits & {Trait.NO_NUL} if "\0" not in "".join(transform.arguments) else ()
        )
        text_type = ColumnType(Kind.TEXT, "text", length=length or None, traits=frozenset(traits))
        spelt = column.type
        text_type = replace(
            text_type, date_format=spelt.date_format, decimal_mark=spelt.decimal_mark
        )
        column = Column(column.name, text_type, nullable)
    return column
