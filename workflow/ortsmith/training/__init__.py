"""On-device training: its graphs, their verification and timing, and the way back to an inference model."""
