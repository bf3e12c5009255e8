"""What a worker does with a run that it has claimed, table by table."""
