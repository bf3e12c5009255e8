"""What a comparison holds against what, and what it keeps of the differences."""
