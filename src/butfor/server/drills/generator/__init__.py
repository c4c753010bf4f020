"""Makes up incidents whose truth is known, among good runs of the same workflow."""
