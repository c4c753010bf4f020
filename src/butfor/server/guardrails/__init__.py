"""What guardrails did, and what one would have done."""
