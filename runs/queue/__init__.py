"""Which runs wait, start and end, and what follows from each end."""
