"""Immutable values: what users write, what is stored, and what travels in messages."""
