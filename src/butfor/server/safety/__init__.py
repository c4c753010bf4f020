"""The safety case: claims about an agent's safeguards, each with its evidence."""
