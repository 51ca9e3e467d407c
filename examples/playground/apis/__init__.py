"""The APIs that the examples poll. Each takes a clock, so that it can also run in simulated time."""
