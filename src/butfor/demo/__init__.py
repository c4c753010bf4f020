"""Two refund agents, with a shop and a payments service to work with and faults to meet."""
