import pytest
from runner import Runner


@pytest.fixture
def run(preheat):
    return Runner(preheat)
