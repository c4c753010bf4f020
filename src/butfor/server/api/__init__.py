"""The HTTP and gRPC surface: thin routers over the features below."""
