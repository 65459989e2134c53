import pytest

from support.clusters import has_only_loopback
from support.processes import lacking


@pytest.fixture(scope="session", autouse=True)
def _only_loopback():
    if not has_only_loopback():
        lacking("a network namespace with only loopback: see scripts/on-loopback")
