"""Assembles the picture, re-reading only what changed."""
