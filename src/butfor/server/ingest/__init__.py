"""From a request body to durable rows: decode, detach media, redact, map, commit."""
