import pytest

from support.handmade import whole_numbers
from support.processes import RedisServer

LABELS = {"e1": "aspirin", "e2": "twin", "e3": "twin", "e4": "e5", "e6": "<b>雪</b>\x1b[2J"}


@pytest.fixture(scope="session")
def model():
    return whole_numbers(labels=LABELS)


@pytest.fixture(scope="session")
def bundle(model, tmp_path_factory):
    return model.write(tmp_path_factory.mktemp("bundles") / "drugs")


@pytest.fixture
def redis_server():
    server = RedisServer()
    yield server
    server.kill()
