"""What Check finds before a job runs."""
