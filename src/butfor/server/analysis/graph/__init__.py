"""One causal graph per task: its steps in order, its calls and actions, and the flow of values."""
