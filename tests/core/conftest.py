import pytest

from tests.core.bench import model


@pytest.fixture
def m():
    return model()
