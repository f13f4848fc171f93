from typing import get_args

import pytest

from rota.formats.slurm.listed import _REASONS
from rota.services.foresight.why import Reason


@pytest.mark.parametrize("reason", get_args(Reason))
def test_squeue_has_a_word_for_every_reason_to_wait(reason):
    assert reason in _REASONS
