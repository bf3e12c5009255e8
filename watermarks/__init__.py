"""Incremental loads: watermarks, windows and the rules that keep them gapless."""
