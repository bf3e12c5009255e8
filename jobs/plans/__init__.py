"""From a job's tables to the engine's plans."""
