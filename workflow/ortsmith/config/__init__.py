"""What the user may write, its strict loader, and the table of targets."""
