"""An agent that cannot be changed. It has stock OpenTelemetry spans, and is verified by tool name."""
