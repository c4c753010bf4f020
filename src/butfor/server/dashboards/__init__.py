"""Charts of the metrics, and the dashboards and filters that users save."""
