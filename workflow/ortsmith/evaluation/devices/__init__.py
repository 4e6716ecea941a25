"""The machines, real or emulated, that run a target's programs."""
