"""The built functions, and stand-ins for all that they talk to."""
