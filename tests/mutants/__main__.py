"""`make mutants`: breaks each rule in a copy of the source, and expects the simulation or a staged race to notice."""

import os
import re
import shutil
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from tests.mutants.catalogue import MUTANTS

_ROOT = Path(__file__).parents[2]
_STAGED = (
    "tests/simulation/test_undone_edits.py",
    "tests/simulation/test_late_observations.py",
    "tests/simulation/test_aws_limits.py",
    "tests/simulation/test_parent_races.py",
)
_STAGED_LAST = (
    "tests/simulation/test_races.py",
    "tests/simulation/test_found_by_schedules.py",
    "tests/simulation/test_connection_races.py",
)
"""These come after the schedules, because they are slow or would hide what the checker can catch by itself."""
_RARE_FEATURES = (
    "merge",
    "incident=hot",
    "incident=poison",
    "incident=throttling",
    "restart=renumbered",
    "budget_window=300",
)
"""Too few of the first schedules have these, so each gets some more."""
_PYTEST, _FAILED_TEST = ("pytest", "-qx", "--tb=no", "--confcutdir=tests/simulation"), r"^FAILED \S+::(\w+)"
_SIMULATE = ("tests.simulation", "--jobs=1", "--stop-at-first")
# A function that raises is a faulty edit rather than a broken promise, so it does not count.
_BROKEN_PROMISE = r"^(P\d) broken(?!: the \w+ raised)"
_JUDGES = (
    ([*_PYTEST, *_STAGED], _FAILED_TEST),
    ([*_SIMULATE, "--runs=200"], _BROKEN_PROMISE),
    *(([*_SIMULATE, "--runs=20", f"--feature={feature}"], _BROKEN_PROMISE) for feature in _RARE_FEATURES),
    ([*_PYTEST, *_STAGED_LAST], _FAILED_TEST),
)


def verdict(edits):
    """What caught the edits, or None."""
    with tempfile.TemporaryDirectory() as folder:
        copy = Path(folder)
        for part in ("layers", "cli", "testkit", "tests/simulation", "tests/support"):
            shutil.copytree(_ROOT / part, copy / part)
        for part in ("template.yaml", "pyproject.toml"):
            shutil.copy(_ROOT / part, copy)
        for edit in edits:
            (copy / edit.path).write_text(edit.applied_to(copy))
        environment = os.environ | {
            "PYTHONPATH": os.pathsep.join(("layers", "cli")),
            "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1",
        }
        for command, sign in _JUDGES:
            run = subprocess.run(
                [sys.executable, "-m", *command], cwd=copy, env=environment, capture_output=True, text=True
            )
            if found := re.search(sign, run.stdout, re.MULTILINE):
                return found[1]
            if run.returncode:
                sys.exit(f"{edits} could not be judged:\n{run.stdout}{run.stderr}")
    return None


def main():
    chosen = {rule: edits for rule, edits in MUTANTS.items() if all(word in rule for word in sys.argv[1:])}
    caught = 0
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        verdicts = pool.map(verdict, [[], *chosen.values()])
        if fault := next(verdicts):
            pool.shutdown(cancel_futures=True)
            sys.exit(f"the source fails as it is ({fault}), so catching a mutant would prove nothing")
        for rule, catcher in zip(chosen, verdicts, strict=True):
            caught += catcher is not None
            print(f"caught    {rule}: {catcher}" if catcher else f"SURVIVED  {rule}", flush=True)
    print(f"{caught} of {len(chosen)} caught")
    return 0 if caught == len(chosen) else 1


if __name__ == "__main__":
    sys.exit(main())
