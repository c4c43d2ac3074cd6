"""The commands that need no broker."""
