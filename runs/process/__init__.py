"""The subprocess of either engine, and what it reports."""
