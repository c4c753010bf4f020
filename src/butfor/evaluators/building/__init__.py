"""From spans to a trajectory: the part that the server and the SDK share."""
