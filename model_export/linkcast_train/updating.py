"""Carrying trained models on to a changed graph, or to all the facts of their own."""

import dataclasses
import logging
import time

import numpy as np

from linkcast.bundle.contents import Bundle, Member
from linkcast.bundle.manifest import Manifest
from linkcast.bundle.writing import write_bundle
from linkcast.dense_scores import DenseScorer
from linkcast.graph.changing import all_for_training
from linkcast.graph.graph import Graph, Split
from linkcast.ranking import filtered_ranks, summarise
from linkcast.validating import checking
from linkcast_train.fitting import Job, fit
from linkcast_train.graph import TrainingGraph
from linkcast_train.hardware import prepare_device
from linkcast_train.learning import learn, leaving_time_to_learn
from linkcast_train.memory import check_memory
from linkcast_train.recipes import Plan
from linkcast_train.rules import rules_for
from linkcast_train.settings import Settings
from linkcast_train.warm_start import WarmStart

logger = logging.getLogger(__name__)

# Of the epochs that first trained the model, and of its learning rate.
_SHARE_OF_EPOCHS = 0.07
_SHARE_OF_RATE = 0.4


def update_bundle(bundle: Bundle, graph: Graph, job: Job, epochs: int | None = None) -> Manifest:
    moved, trained = graph.relations.positions(bundle.graph.relations.ids), TrainingGraph.of(graph)
    rules, members = rules_for(trained, job.deadline, bundle.rules.renumbered(moved)), []
    learned = bundle.learned.renumbered(moved, len(graph.relations))
    # A refit leaves no fact to learn from, so it keeps what was learned before.
    end = job.deadline if job.refit else leaving_time_to_learn(job, trained).deadline
    for index, member in enumerate(bundle.members):
        now = time.monotonic()
        deadline = now + (end - now) / (len(bundle.members) - index)
        start = WarmStart(member, bundle.graph)
        members.append(fine_tune(start, graph, dataclasses.replace(job, deadline=deadline), epochs))
    if not job.refit:
        learned = learn(members, graph, rules, job.deadline, learned)
    served = all_for_training(graph) if job.refit else graph
    return write_bundle(job.out, served, members, rules, learned, overwrite=job.overwrite)


def fine_tune(start: WarmStart, graph: Graph, job: Job, epochs: int | None = None) -> Member:
    """The member keeps its first run's settings and history, which the next update goes by."""
    old, scores = start.member, start.member.before_refit
    if job.refit:
        scores = _held_out_metrics(old, start.graph) or scores
        graph = all_for_training(graph)
    with checking():
        first = Settings(**old.settings)
    changes = {"learning_rate": _SHARE_OF_RATE * first.learning_rate, "schedule": "linear"}
    changes |= {"epochs": epochs or len(old.history), "patience": 0}
    plan = Plan(graph, TrainingGraph.of(graph), first.model_copy(update=changes))
    check_memory(plan.trained, plan.settings, prepare_device(job.device))
    member = fit(plan, job, start=start, share=1 if epochs else _SHARE_OF_EPOCHS)
    return dataclasses.replace(
        member, settings=old.settings, history=old.history, before_refit=scores
    )


def _held_out_metrics(member: Member, graph: Graph) -> dict[str, float]:
    """The last that can be known of a model's accuracy: on test facts, or else validation facts."""
    split = graph.last_split
    if split == Split.TRAIN:
        return {}
    every = np.arange(len(graph.entities)), np.arange(len(graph.relations))
    ranks = filtered_ranks(
        DenseScorer([member], len(graph.relations), *every).score_all,
        graph.facts_of(split),
        graph.index(graph.facts),
    )
    metrics = {f"{split.name.lower()}_{name}": x for name, x in summarise(ranks).items()}
    logger.info("Before the refit, %s MRR is %.3f.", split.name.lower(), summarise(ranks)["mrr"])
    return metrics
