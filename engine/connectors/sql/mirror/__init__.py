"""Reconciling a table with its source, in one transaction."""
