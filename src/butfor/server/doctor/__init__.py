"""Which questions a workflow's traces cannot answer, and what would mend that. Only `service` does I/O."""
