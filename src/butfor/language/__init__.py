"""Words, numbers and identifiers in text, and what the name of a tool says."""
