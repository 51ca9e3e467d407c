"""Dry runs against a real API, with the engine's own requests and rules: `preview` and `probe`."""
