"""What `ortsmith explain` says."""
