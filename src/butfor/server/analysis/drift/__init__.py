"""Where a run departs from what a label or a manifest said at its time."""
