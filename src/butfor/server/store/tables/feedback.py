"""What users said and did about a run."""
