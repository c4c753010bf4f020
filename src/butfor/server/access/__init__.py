"""Who may call the server, and in which scope."""
