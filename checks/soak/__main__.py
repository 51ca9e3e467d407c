"""Runs a fleet on the local stack while its functions are killed, then measures a small tenant's delay."""

import argparse
import random
import sys

from checks.soak import crashes, neighbours

_SHOWN = 20


def main() -> int:
    parser = argparse.ArgumentParser("python -m checks.soak", description=__doc__)
    parser.add_argument("--subscriptions", type=int, default=200)
    parser.add_argument("--seconds", type=float, default=300, help="how long sources change and functions are killed")
    parser.add_argument("--backfill", type=int, default=100_000, help="the items of the small tenant's neighbour")
    options = parser.parse_args()

    found = crashes.soak(options.subscriptions, options.seconds, random.Random())
    found += neighbours.measure(options.backfill, options.seconds / 4)
    print(*found[:_SHOWN], f"{len(found)} violations", sep="\n")
    return 1 if found else 0


if __name__ == "__main__":
    sys.exit(main())
