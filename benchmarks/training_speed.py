"""An epoch and an evaluation beside PyKEEN's, and MDCE's epoch beside its matrix products.

Usage: python benchmarks/training_speed.py DATA [--share 0.1]

Both train ComplEx with 400 reals, inverse relations, softmax over all tails, Adam and batches of
1,024. PyKEEN runs on a share of the queries and test facts, and its times are scaled up.
"""

import argparse
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import torch
from pykeen.evaluation import RankBasedEvaluator
from pykeen.models import ComplEx
from pykeen.training import LCWATrainingLoop, TrainingCallback
from pykeen.triples import CoreTriplesFactory

from linkcast.downloads import local_copy
from linkcast.graph.graph import Split
from linkcast.graph.reading import read_graph
from linkcast_train.fitting import Job
from linkcast_train.graph import TrainingGraph
from linkcast_train.hardware import prepare_device, product_dtype
from linkcast_train.job import train_bundle
from linkcast_train.loop import Trainer
from linkcast_train.recipes import Plan, choose_settings
from linkcast_train.settings import Settings

BATCH = 1_024
DEVICE = prepare_device("cpu")


def timed(work):
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def our_epoch(trained, settings):
    """The second of two, without validation."""
    unchecked = TrainingGraph(trained.entities, trained.relations, trained.train, trained.valid[:0])
    epochs = Trainer(unchecked, settings.model_copy(update={"epochs": 2}), DEVICE).epochs()
    return [timed(lambda: next(epochs)) for _ in range(2)][1]


def our_evaluation(plan):
    """The whole command, start-up and popularity baseline included."""
    with tempfile.TemporaryDirectory() as scratch:
        bundle = Path(scratch) / "bundle"
        train_bundle(plan, Job(bundle, "cpu"))
        command = [sys.executable, "-m", "linkcast", "evaluate", bundle]
        return timed(lambda: subprocess.check_output(command))


def mdce_products(settings, size):
    """An epoch of the products alone: convolution, projection and scoring, each three times."""
    dtype, dim = product_dtype(settings.precision, DEVICE), settings.dim
    batch, taps = settings.batch_size, 9 * settings.branches
    pairs = [
        ((batch, settings.kernels, taps), (batch, taps, dim)),
        ((batch, settings.kernels * dim), (settings.kernels * dim, dim)),
        ((batch, dim), (dim, size.entities)),
    ]
    products = []
    for left, right in ([torch.randn(shape, dtype=dtype) for shape in pair] for pair in pairs):
        result = left @ right
        products += [
            (a, b, a @ b) for a, b in ((left, right), (result, right.mT), (left.mT, result))
        ]
    step = min(
        timed(lambda: [torch.matmul(a, b, out=c) for a, b, c in products]) for _ in range(20)
    )
    return step * size.queries / batch


class EpochClock(TrainingCallback):
    def __init__(self):
        super().__init__()
        self.ends = []

    def post_epoch(self, epoch, epoch_loss, **_):
        self.ends.append(time.perf_counter())


def pykeen_times(graph, queries, share):
    random = np.random.default_rng(0)
    train, test = (torch.tensor(graph.facts_of(x)).long() for x in (Split.TRAIN, Split.TEST))
    part = train[random.random(len(train)) < share / 3]
    sizes = len(graph.entities), len(graph.relations)
    factory = CoreTriplesFactory.create(part, *sizes, create_inverse_triples=True)
    model = ComplEx(triples_factory=factory, embedding_dim=200, loss="crossentropy", random_seed=0)
    loop = LCWATrainingLoop(
        model=model, triples_factory=factory, optimizer="adam", automatic_memory_optimization=False
    )
    asked = len(part[:, :2].unique(dim=0)) + len(part[:, 1:].unique(dim=0))
    clock = EpochClock()
    loop.train(factory, 2, batch_size=BATCH, use_tqdm=False, callbacks=clock)
    epoch = clock.ends[1] - clock.ends[0]

    sample, known = test[random.random(len(test)) < share], torch.tensor(graph.facts).long()
    options = {"batch_size": 256, "additional_filter_triples": [known], "use_tqdm": False}
    evaluation = timed(lambda: RankBasedEvaluator().evaluate(model, sample, **options))
    return epoch * queries / asked, evaluation * len(test) / len(sample)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--share", type=float, default=0.1)
    arguments = parser.parse_args()
    graph = read_graph([local_copy(arguments.data)])
    trained = TrainingGraph.of(graph)
    size = trained.size()

    settings = Settings(model="complex", dim=400, batch_size=BATCH, epochs=1)
    theirs = pykeen_times(graph, size.queries, arguments.share)
    ours = our_epoch(trained, settings), our_evaluation(Plan(graph, trained, settings))
    for name, a, b in zip(("ComplEx epoch", "evaluation"), ours, theirs, strict=True):
        print(f"{name}: linkcast {a:.1f} s, PyKEEN {b:.0f} s, ratio {b / a:.1f}")

    settings = choose_settings(size, {"model": "mdce", "batch_size": BATCH})
    epoch, products = our_epoch(trained, settings), mdce_products(settings, size)
    print(f"MDCE epoch: {epoch:.1f} s, its products {products:.1f} s, ratio {epoch / products:.2f}")


if __name__ == "__main__":
    main()
