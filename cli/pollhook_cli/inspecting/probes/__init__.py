"""The experiments of `pollhook probe`. Each takes a Sample, and gives its Findings."""
