"""Turns observations into events: decide, store, then deliver."""
