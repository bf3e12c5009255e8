"""Holding a copy against its source, without changing either."""
