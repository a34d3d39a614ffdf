import numpy as np
import pytest

import napari_scf as scf

TRUTH = np.zeros((120, 120), bool)
TRUTH[10:13] = TRUTH[40:43] = TRUTH[60:63] = True
MASK = TRUTH & (abs(np.arange(120) - 60) > 5)


@pytest.mark.parametrize("truth", [TRUTH.T, np.roll(TRUTH, 9, 0), ~TRUTH, TRUTH & False, TRUTH | True])
def test_a_truth_of_something_else_is_refused(truth):
    with pytest.raises(ValueError, match=r"truths\[1\] does not match masks\[1\]"):
        scf.learn_weights([MASK, MASK], [TRUTH, truth])


def test_a_truth_that_is_as_broken_as_its_mask_is_refused():
    with pytest.raises(ValueError, match="hold none"):
        scf.learn_weights(MASK, MASK)


def test_a_thin_truth_by_another_hand_will_do():
    weights = scf.learn_weights(MASK, TRUTH & np.roll(TRUTH, 2, 0))
    assert len(scf.close_gaps(MASK, weights=weights).bridges) == 3
