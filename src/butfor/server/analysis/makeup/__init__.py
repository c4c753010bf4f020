"""What an agent is made of, as one trace shows it."""
