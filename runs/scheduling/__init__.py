"""The times that runs are for: schedules, windows and backfills."""
