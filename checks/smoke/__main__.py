"""Checks on a deployed stack what only AWS can confirm. Without a stack, it tries the checks on a local one."""

import argparse
import sys
from contextlib import ExitStack

from botocore.exceptions import BotoCoreError, ClientError

from checks.smoke.running import CHECKS, run
from checks.smoke.targets import found, users_clients
from pollhook_cli.local.deploy import STACK
from pollhook_cli.local.stack import local_stack


def main() -> int:
    parser = argparse.ArgumentParser("python -m checks.smoke", description=__doc__)
    parser.add_argument("--stack", metavar="NAME")
    parser.add_argument("--only", nargs="+", choices=CHECKS, default=list(CHECKS), metavar="CHECK")
    options = parser.parse_args()

    with ExitStack() as running:
        if options.stack:
            aws = users_clients()
        else:
            aws = running.enter_context(local_stack(parameters={"AlarmEmail": "alarms@example.com"})).emulator.client
        try:
            target = running.enter_context(found(aws, options.stack or STACK))
        except (BotoCoreError, ClientError) as error:
            parser.error(f"cannot look up the stack: {error}")
        return 1 if run(target, options.only) else 0


if __name__ == "__main__":
    sys.exit(main())
