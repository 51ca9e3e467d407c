"""`python -m examples NAME` runs one example on a local stack, against its fake API."""

import argparse

from examples.playground.tours import TOURS, played
from pollhook_cli.local.interrupt import until_interrupted

parser = argparse.ArgumentParser(prog="python -m examples", description="Run an example on this machine.")
parser.add_argument("name", choices=TOURS)

with until_interrupted(), played(parser.parse_args().name):
    print("\nDone.")
