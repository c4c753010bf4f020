"""Rules that watch a project, the alerts that they raise, and the notices that tell of them."""
