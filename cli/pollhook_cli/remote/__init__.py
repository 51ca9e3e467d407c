"""A running stack, as seen through its HTTP API."""
