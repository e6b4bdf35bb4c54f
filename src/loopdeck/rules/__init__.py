"""Pure functions from records to conclusions, as codes and parameters."""
