"""The steps of loopdeck's own loop."""
