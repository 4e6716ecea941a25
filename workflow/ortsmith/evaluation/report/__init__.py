"""What a run made, for people and for programs."""
