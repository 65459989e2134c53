import pytest
from hypothesis import settings

from support.graphs import family_facts, write_facts

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def family_file(tmp_path_factory):
    return write_facts(tmp_path_factory.mktemp("data") / "family.tsv", family_facts())
