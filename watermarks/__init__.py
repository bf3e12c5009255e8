"""Incremental loads: the watermarks of cursors and of windows, and what keeps them exact."""
