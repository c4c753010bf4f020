"""What each release of each agent is made of, and what it should be made of."""
