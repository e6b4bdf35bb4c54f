"""A terminal cockpit for long-running Claude Code loops."""

__version__ = "0.1.0"
