"""One poller run: take the lease, read pages, enqueue what is new, and arrange the next run."""
