"""On a stack's PYTHONPATH, freezes a poller at the worst moment: part of a page is queued, and nothing is checkpointed.

It happens once for each time that a test creates the file `armed` in $FREEZE_DIR. The process id goes into `frozen`.
"""

import os
import signal
from pathlib import Path


def freeze_if_armed(**_):
    folder = Path(os.environ["FREEZE_DIR"])
    try:
        mine = (folder / "armed").rename(folder / str(os.getpid()))
    except FileNotFoundError:
        return
    mine.write_text(str(os.getpid()))
    mine.rename(folder / "frozen")
    signal.raise_signal(signal.SIGSTOP)


if os.environ.get("AWS_LAMBDA_FUNCTION_NAME", "").endswith("-poller"):
    from botocore.handlers import BUILTIN_HANDLERS

    BUILTIN_HANDLERS.append(("after-call.sqs.SendMessageBatch", freeze_if_armed))
