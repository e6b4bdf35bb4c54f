"""Every write and every signal."""
