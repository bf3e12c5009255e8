"""The `${name}` parameters in a job's texts, and their values."""
