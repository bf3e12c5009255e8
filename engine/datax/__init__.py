"""DataX's dialect: its job JSON, its Java dates and types, and its log."""
