"""Who answers for what agents are made of."""
