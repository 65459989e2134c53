"""What the report says of one bundle."""

import json
import logging
import shlex
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from linkcast.bundle.contents import Bundle
from linkcast.bundle.reading import read_bundle
from linkcast.child import run_command
from linkcast.graph.findings import findings
from linkcast.graph.graph import Split
from linkcast.graph.profiling import profile
from linkcast.toml_text import as_toml
from linkcast_train.recipes import config_values

logger = logging.getLogger(__name__)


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
        return " + ".join(x.kind for x in self.bundle.members)

    def recipe(self, place: int) -> tuple[str, str]:
        """A member's file of settings, and the command that takes it. They count from 1."""
        members = self.bundle.members
        member = members[place - 1]
        config = as_toml(config_values(self.bundle.graph, member.settings))
        command = ["linkcast", "train", "DATA", "--config", "settings.toml"]
        command += ["--refit"] * bool(member.before_refit)
        if (count := len(members)) == 1:
            return config, shlex.join([*command, "--out", "BUNDLE"])
        lines = [[*command, "--out", f"member-{place}"]]
        if place == count:
            names = [f"member-{x}" for x in range(1, count + 1)]
            lines.append(["linkcast", "ensemble", *names, "--out", "BUNDLE"])
        return config, "\n".join(map(shlex.join, lines))


def study(path: Path, name: str) -> Subject:
    bundle = read_bundle(path)
    split = bundle.graph.last_split or None
    plain = reranked = None
    if split == Split.VALID:
        plain = _evaluation(path, "--split=valid")
    elif split == Split.TEST:
        plain = _evaluation(path, "--calibration")
        if bundle.learned.ranker:
            reranked = _evaluation(path, "--calibration", "--rerank")
    return Subject(name, bundle, profile(bundle.graph), split, plain, reranked)


def _evaluation(path: Path, *options: str) -> Any:
    logger.info("Evaluating %s %s", path, " ".join(options))
    return json.loads(run_command("evaluate", "--json", *options, "--", path))
