"""The guardrail against a write whose target came only from untrusted content."""

from butfor.guardrails.untrusted.check import UntrustedTarget

__all__ = ["UntrustedTarget"]
