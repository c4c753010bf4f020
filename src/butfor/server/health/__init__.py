"""The server's own health: readiness, metrics, logs and stopping."""
