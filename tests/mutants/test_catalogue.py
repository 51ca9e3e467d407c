from pathlib import Path

import pytest

from tests.mutants.catalogue import MUTANTS


@pytest.mark.parametrize("rule", MUTANTS)
def test_each_mutant_still_fits_the_source(rule):
    for edit in MUTANTS[rule]:
        mutated = edit.applied_to(Path(__file__).parents[2])
        if edit.path.endswith(".py"):
            compile(mutated, edit.path, "exec")
