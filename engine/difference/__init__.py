"""Which rows of a source and of its target differ, found in bounded memory."""
