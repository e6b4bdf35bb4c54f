"""What Claude Code runs. A hook that fails in any way lets everything through."""
