"""What the SDK and the server agree on: attribute names, kinds and value encodings."""
