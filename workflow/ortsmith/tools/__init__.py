"""What is fetched or installed."""
