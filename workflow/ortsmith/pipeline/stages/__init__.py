"""What each rule does. Only the worker calls these."""
