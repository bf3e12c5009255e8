"""Each save of a job, and what it referred to."""
