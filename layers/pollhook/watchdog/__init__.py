"""Looks over the whole fleet: mends what it can, and counts the rest for the alarms."""
