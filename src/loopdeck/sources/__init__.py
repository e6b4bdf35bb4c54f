"""One reader per outside format. Readers neither judge nor write."""
