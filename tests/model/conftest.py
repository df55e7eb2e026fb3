import pytest

from tests.sample_frame import sample_frame


@pytest.fixture
def frame():
    return sample_frame()
