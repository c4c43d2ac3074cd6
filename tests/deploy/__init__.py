"""What deploy/ holds."""
