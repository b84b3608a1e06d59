"""Each of TensorFlow's numeric operators against TensorFlow itself, in tauto and converted."""

import pytest
import tensorflow_families as families
import tensorflow_network_families as network_families
from tensorflow_operators import MODES, check

FAMILIES = [*families.FAMILIES, *network_families.FAMILIES]


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("family", FAMILIES, ids=lambda family: family.__name__)
def test_operators_agree_with_tensorflow(family, mode):
    check(family, mode)
