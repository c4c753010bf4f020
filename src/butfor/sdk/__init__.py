"""What an application imports to record its agents. `butfor` holds the public names."""
