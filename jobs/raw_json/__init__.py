"""Job JSON as users write it, and the secrets in it."""
