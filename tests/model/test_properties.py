import pytest

from tests.fuzzing import PROPERTIES, check


@pytest.mark.parametrize("holds", PROPERTIES, ids=lambda holds: holds.__name__)
def test_any_input_gives_a_result_or_a_refusal(holds):
    check(holds, 300, seeded=True)
