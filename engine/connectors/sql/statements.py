"""The pattern of a name, for the datax-web import."""

from engine.statements import NAME

__all__ = ["NAME"]
