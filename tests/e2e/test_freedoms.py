"""A sample of the soak's random graphs: one of each kind."""

import pytest

from support.freedoms import check_seed


@pytest.mark.slow
def test_the_freedoms_together_keep_the_outputs(tmp_path):
    used = set()
    for seed in range(7):
        (folder := tmp_path / str(seed)).mkdir()
        used |= set(check_seed(seed, folder))
    assert used >= {"hops", "cascades", "budgets", "three or more of these"}
