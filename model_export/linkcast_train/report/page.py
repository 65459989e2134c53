"""Filling the report's template."""

from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from linkcast.bundle.reading import bundle_name
from linkcast_train.report import charts
from linkcast_train.report.scales import study_scales
from linkcast_train.report.subject import Subject, study


def report_page(paths: Sequence[Path]) -> str:
    names = list(map(bundle_name, paths))
    names = [f"{x} ({i})" if names.count(x) > 1 else x for i, x in enumerate(names, 1)]
    subjects = list(map(study, paths, names))
    templates = Environment(
        loader=PackageLoader(__package__, "."), autoescape=True, undefined=StrictUndefined
    )
    templates.filters |= {"number": "{:,}".format, "metric": "{:.3f}".format}
    scales = [
        (subject, place, study_scales(member, subject.bundle.graph, subject.split))
        for subject in subjects
        for place, member in enumerate(subject.bundle.members, 1)
        if member.kind == "mdce"
    ]
    return templates.get_template("report.html").render(
        subjects=subjects,
        measured=[x for x in subjects if x.plain],
        have_one_test=not any(
            x.bundle.graph.difference(subjects[0].bundle.graph) for x in subjects
        ),
        relations=_by_relation(subjects),
        checks=calibration_checks(subjects),
        scales=scales,
        charts=charts,
        release=version("linkcast"),
    )


def _by_relation(subjects: list[Subject]) -> list[dict[str, Any]]:
    """The commonest first, each with the rows of the bundles that measured it."""
    relations: dict[str, dict[str, Any]] = {}
    for subject in subjects:
        for kind, result in (("plain", subject.plain), ("reranked", subject.reranked)):
            for row in result["by_relation"] if result else ():
                entry = relations.setdefault(row["relation"], {**row, "plain": {}, "reranked": {}})
                entry[kind][subject.name] = row
    return sorted(relations.values(), key=lambda row: -row["facts"])


def calibration_checks(subjects: list[Subject]) -> dict[str, list[Any]]:
    plain, reranked = (
        [(getattr(x, kind) or {}).get("calibration", {}) for x in subjects]
        for kind in ("plain", "reranked")
    )
    panels = {
        "Confidence": [x.get("confidence") for x in plain],
        "Confidence, reranked": [x.get("confidence") for x in reranked],
        "Probability": [x.get("probability") for x in plain],
    }
    return {title: results for title, results in panels.items() if any(results)}
