"""What followed from a source, within tasks and through memory."""
