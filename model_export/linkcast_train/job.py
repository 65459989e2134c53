"""The whole job: from a graph and its settings to a bundle in place."""

import dataclasses
import time

from linkcast.bundle.manifest import Manifest
from linkcast.bundle.writing import write_bundle
from linkcast.graph.changing import all_for_training
from linkcast_train.checkpoints import Checkpoints
from linkcast_train.fitting import Job, fit
from linkcast_train.hardware import prepare_device
from linkcast_train.memory import check_memory
from linkcast_train.recipes import Plan
from linkcast_train.rules import rules_for
from linkcast_train.updating import fine_tune
from linkcast_train.warm_start import WarmStart

_SHARE_BEFORE_REFIT = 0.85
_SECONDS_TO_START_AGAIN = 5.0


def train_bundle(plan: Plan, job: Job) -> Manifest:
    # What can be refused is refused before any work.
    check_memory(plan.trained, plan.settings, prepare_device(job.device))
    graph, first, rules = plan.graph, job, rules_for(plan.trained, job.deadline)
    if job.refit:
        now = time.monotonic()
        seconds = _SHARE_BEFORE_REFIT * (job.deadline - now - _SECONDS_TO_START_AGAIN)
        first = dataclasses.replace(job, deadline=now + seconds)
    checkpoints = Checkpoints(job.out, plan.trained, plan.settings)
    member = fit(plan, first, checkpoints)
    if job.refit:
        member, graph = fine_tune(WarmStart(member, graph), graph, job), all_for_training(graph)
    manifest = write_bundle(job.out, graph, [member], rules, overwrite=job.overwrite)
    checkpoints.discard()
    return manifest
