"""Decisions, as pure functions. The clock and chance are passed in."""
