"""The deterministic evaluators, a class for each type of spec."""
