import pytest

from linkcast.graph.reading import read_graph
from linkcast_train.graph import TrainingGraph


@pytest.fixture(scope="session")
def graph(family_file):
    return read_graph([family_file])


@pytest.fixture(scope="session")
def trained(graph):
    return TrainingGraph.of(graph)
