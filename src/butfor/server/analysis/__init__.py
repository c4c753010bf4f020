"""Pure functions from spans to traces, costs, comparisons and causes. No I/O."""
