"""Messages, documents and tool definitions in any provider's format, read into one."""
