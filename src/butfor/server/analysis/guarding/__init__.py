"""What guardrails did in a task, and how each write stands to them."""
