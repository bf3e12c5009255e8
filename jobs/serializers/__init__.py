"""The one validation of jobs, for pages, API and commands."""
