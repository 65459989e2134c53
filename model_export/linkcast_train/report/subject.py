"""What the report says of one bundle."""

import json
import shlex
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from linkcast.bundle.contents import Bundle, Member
from linkcast.bundle.reading import read_bundle
from linkcast.errors import LinkcastError
from linkcast.graph.findings import findings
from linkcast.graph.graph import Split
from linkcast.graph.profiling import profile
from linkcast_train.settings import as_toml


@dataclass(frozen=True)
class Subject:
    """`plain` and `reranked` are as `evaluate --json` gives them, for the facts of `split`."""

    name: str
    bundle: Bundle
    data: dict[str, Any]
    split: Split | None
    plain: dict[str, Any] | None
    reranked: dict[str, Any] | None

    @property
    def warnings(self) -> list[str]:
        return list(findings(self.data))

    @property
    def kind(self) -> str:
        return " + ".join(x.settings.get("model", "unknown") for x in self.bundle.members)

    def recipe(self, member: Member) -> tuple[str, str]:
        """A file of settings, and the command that takes it."""
        graph, names = self.bundle.graph, self.bundle.graph.relations.ids
        options = [f"--symmetric={names[x]}" for x in graph.symmetric]
        options += [] if graph.target is None else [f"--target={names[graph.target]}"]
        options += ["--refit"] * bool(member.before_refit)
        command = ["linkcast", "train", "DATA", "--config", "settings.toml", *options]
        return as_toml(member.settings), shlex.join([*command, "--out", "BUNDLE"])


def study(path: Path, name: str) -> Subject:
    bundle = read_bundle(path)
    split = Split(bundle.graph.splits.max()) or None
    plain = reranked = None
    if split == Split.VALID:
        plain = _evaluation(path, "--split=valid")
    elif split == Split.TEST:
        plain = _evaluation(path, "--calibration")
        if bundle.learned.ranker:
            reranked = _evaluation(path, "--calibration", "--rerank")
    return Subject(name, bundle, profile(bundle.graph), split, plain, reranked)


def have_one_test(subjects: list[Subject]) -> bool:
    """Whether the bundles' metrics are of the same facts."""
    first = subjects[0].bundle.graph
    return all(
        x.entities.ids == first.entities.ids
        and np.array_equal(x.facts, first.facts)
        and np.array_equal(x.splits, first.splits)
        for x in (subject.bundle.graph for subject in subjects)
    )


def _evaluation(path: Path, *options: str) -> Any:
    """In a process of its own, since torch and FAISS do not mix."""
    command = [sys.executable, "-P", "-m", "linkcast", "evaluate", "--json", *options, "--", path]
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, check=False)
    if done.returncode:
        raise LinkcastError(f"Cannot evaluate {path}: {done.stderr.strip()}")
    return json.loads(done.stdout)
