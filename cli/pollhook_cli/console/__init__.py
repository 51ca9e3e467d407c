"""The operator's page, and the loopback server behind it."""
