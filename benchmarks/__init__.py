"""`make bench`: what Pollhook costs to run, beside dlt and a bare loop. docs/performance.md gives the method."""
