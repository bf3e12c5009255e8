"""What runs leave behind: lists, logs and figures, and how long they are kept."""
