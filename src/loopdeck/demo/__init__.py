"""A simulated loop in a temporary folder."""
