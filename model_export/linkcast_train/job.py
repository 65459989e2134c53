"""The whole job: from a graph and its settings to a bundle in place."""

import dataclasses
import time

from linkcast.bundle.manifest import Manifest
from linkcast.bundle.writing import write_bundle
from linkcast.evidence.rules import Rules
from linkcast.graph.changing import all_for_training
from linkcast_train.checkpoints import Checkpoints
from linkcast_train.fitting import Job, fit
from linkcast_train.hardware import prepare_device
from linkcast_train.learning import learn, leaving_time_to_learn
from linkcast_train.memory import check_memory
from linkcast_train.recipes import Plan
from linkcast_train.rules import rules_for
from linkcast_train.sharding import Shard, joining_torchrun
from linkcast_train.updating import fine_tune
from linkcast_train.warm_start import WarmStart

_SHARE_BEFORE_REFIT = 0.85
_SECONDS_TO_START_AGAIN = 5.0


def train_bundle(plan: Plan, job: Job) -> Manifest:
    device = prepare_device(job.device)
    with joining_torchrun(device):
        # What can be refused is refused before any work.
        check_memory(plan.trained, plan.settings, device)
        return _train(plan, job)


def _train(plan: Plan, job: Job) -> Manifest:
    graph, first, is_first = plan.graph, job, not Shard.of(len(plan.trained.entities)).rank
    rules = rules_for(plan.trained, job.deadline) if is_first else Rules()
    if job.refit:
        now = time.monotonic()
        seconds = _SHARE_BEFORE_REFIT * (job.deadline - now - _SECONDS_TO_START_AGAIN)
        first = dataclasses.replace(job, deadline=now + seconds)
    checkpoints = Checkpoints(job.out, plan.trained, plan.settings)
    member = fit(plan, leaving_time_to_learn(first, plan.trained), checkpoints)
    learned = learn([member], graph, rules, first.deadline)
    if job.refit:
        member, graph = fine_tune(WarmStart(member, graph), graph, job), all_for_training(graph)
    manifest = write_bundle(job.out, graph, [member], rules, learned, overwrite=job.overwrite)
    checkpoints.discard()
    return manifest
