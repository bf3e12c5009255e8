"""How a mirror's source has changed, and what its target needs to follow."""
