import pytest
from machines import Machines


@pytest.fixture
def machines(build, tmp_path):
    return Machines(build / "preheat", tmp_path)
