"""The model endpoints that the operator has configured."""
