"""Records in the operator's words. Times are epoch seconds."""
