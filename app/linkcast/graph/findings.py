"""What in a graph's profile would flatter an evaluation, in words."""

import shlex
from collections.abc import Iterator
from typing import Any

_MOST_LISTED = 30


def findings(report: dict[str, Any]) -> Iterator[str]:
    if count := report.get("in_two_splits"):
        yield f"{count:,} facts are in two splits. The earlier split keeps each."
    for split, held in report["held_out"].items():
        if count := held["ends_linked_in_train"]:
            yield (
                f"{count / held['facts']:.1%} of {split} facts join entities that a training fact "
                "already joins, which makes them easier."
            )
        if count := held["entities_missing_from_train"]:
            yield (
                f"{count:,} entities, in {held['facts_with_such_an_entity']:,} {split} facts, are "
                "missing from training, so those facts cannot be predicted."
            )
    for key, verb in (("inverse_relations", "are, backwards,"), ("duplicate_relations", "are")):
        for x in report[key][:_MOST_LISTED]:
            yield f"{x['share']:.0%} of {x['relation']} facts {verb} also {x['of']} facts."
        if len(report[key]) > _MOST_LISTED:
            yield f"`inspect --json` lists {len(report[key]) - _MOST_LISTED:,} more such pairs."
    undeclared = [x for x in report["looks_symmetric"] if not x["declared"]][:_MOST_LISTED]
    for x in undeclared:
        why = "by its name, though" if x["because"] == "name" else "as"
        yield f"{x['relation']} looks symmetric, {why} {x['mirrored']:.0%} are mirrored."
    if undeclared:
        flags = " ".join(f"--symmetric {shlex.quote(x['relation'])}" for x in undeclared)
        yield f"For those that are, train with: {flags}"
