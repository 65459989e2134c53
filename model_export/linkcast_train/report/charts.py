"""The report's charts, as SVG whose words are real text and whose ink follows the page's."""

import io
import re
import warnings
from collections import Counter
from collections.abc import Callable, Sequence
from functools import wraps
from itertools import cycle
from typing import Any, ParamSpec

import matplotlib
import numpy as np
from markupsafe import Markup
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from linkcast.arrays import Floats
from linkcast.logs import printable
from linkcast_train.report.scales import Scales
from linkcast_train.report.subject import Subject

P = ParamSpec("P")

COLOURS = ["#12a594", "#e8833a", "#6e79e6", "#d6558c", "#8aa62b", "#3aa5d9", "#b07ad9", "#c9a227"]
_GREY, _INK = "#8b9694", "#010203"
_MOST_POINTS = 4_000
_LONGEST_NAME = 32
_STYLE: Any = {
    "svg.fonttype": "none",
    "svg.hashsalt": "linkcast",
    "text.parse_math": False,
    "font.size": 10,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": _GREY,
    "axes.axisbelow": True,
    "grid.color": _GREY,
    "grid.alpha": 0.2,
    "legend.frameon": False,
    "figure.constrained_layout.use": True,
    **dict.fromkeys(["text.color", "axes.labelcolor", "xtick.color", "ytick.color"], _INK),
}


def _as_svg(draw: Callable[P, Figure]) -> Callable[P, Markup]:
    @wraps(draw)
    def drawn(*arguments: P.args, **options: P.kwargs) -> Markup:
        with matplotlib.rc_context(_STYLE), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Glyph")  # The reader's own fonts draw the text.
            metadata = dict.fromkeys(["Creator", "Date", "Format", "Type"])
            figure, text = draw(*arguments, **options), io.StringIO()
            figure.savefig(text, format="svg", dpi=160, transparent=True, metadata=metadata)
        svg = text.getvalue()
        return Markup(svg[svg.index("<svg") :].replace(_INK, "currentColor"))

    return drawn


@_as_svg
def learning_curves(subjects: Sequence[Subject]) -> Figure:
    figure = Figure((10, 3.4))
    lines: dict[str, Artist] = {}
    for axes, key, title in zip(
        figure.subplots(1, 2), ("mrr", "loss"), ("Validation MRR", "Training loss"), strict=True
    ):
        for subject, colour in zip(subjects, cycle(COLOURS)):
            for member, dashes in zip(subject.bundle.members, cycle(["-", "--", ":", "-."])):
                points = np.reshape(
                    [(x["seconds"], x[key]) for x in member.history if key in x], (-1, 2)
                )
                (lines[subject.name],) = axes.plot(
                    *points.T, color=colour, ls=dashes, marker=".", markersize=4
                )
        axes.set(xlabel="Seconds of training", xlim=(0, None))
        axes.set_title(title, loc="left")
        axes.grid()
    if len({y.settings.get("loss") for x in subjects for y in x.bundle.members}) > 1:
        axes.set_yscale("log")
        axes.yaxis.set(major_formatter="{x:g}", minor_formatter="")
    if len(lines) > 1:
        _legend(figure, lines)
    return figure


@_as_svg
def reliability(checks: dict[str, list[dict[str, Any] | None]], names: Sequence[str]) -> Figure:
    """`checks` has, for each panel's title, each bundle's result."""
    figure, lines = Figure((3.3 * len(checks), 3.7)), {}
    panels = figure.subplots(1, len(checks), squeeze=False)[0]
    for axes, (title, results) in zip(panels, checks.items(), strict=True):
        axes.plot([0, 1], [0, 1], color=_GREY, linestyle=":", linewidth=1)
        for name, result, colour in zip(names, results, cycle(COLOURS)):
            if result:
                said, seen, sizes = (
                    [x[key] for x in result["bins"]] for key in ("said", "seen", "examples")
                )
                (lines[name],) = axes.plot(said, seen, color=colour)
                axes.scatter(said, seen, 6 + 10 * np.log10(sizes) ** 1.5, colour)
        axes.set(xlabel="Said", ylabel="Turned out true", aspect=1, xlim=(0, 1.02), ylim=(0, 1.02))
        axes.set_title(title, loc="left")
        axes.grid()
    if len(names) > 1:
        _legend(figure, lines)
    return figure


@_as_svg
def embedding_map(vectors: Floats, types: Sequence[str]) -> Figure:
    """The largest types are sampled down, so that the small ones show."""
    kinds, random = np.array(types, dtype=object), np.random.default_rng(0)
    named = [x for x, _ in Counter(types).most_common() if x][: len(COLOURS)]
    groups = {x: np.flatnonzero(kinds == x) for x in named}
    groups["(other)" if named else "(no type)"] = np.flatnonzero(~np.isin(kinds, named))
    groups = {x: random.permutation(y)[: _MOST_POINTS // len(groups)] for x, y in groups.items()}
    sample = vectors[np.concatenate(list(groups.values()))]
    sample = sample / np.linalg.norm(sample, axis=1, keepdims=True).clip(1e-12)
    points = _layout(sample)
    figure, dots = Figure((5.2, 4.2)), {}
    axes, colours = figure.subplots(), [*COLOURS[: len(named)], _GREY if named else COLOURS[0]]
    parts = np.split(points, np.cumsum(list(map(len, groups.values())))[:-1])
    for name, part, colour in zip(groups, parts, colours, strict=True):
        if len(part):
            dots[name] = axes.scatter(
                part[:, 0], part[:, 1], 7, color=colour, alpha=0.75, lw=0, rasterized=True
            )
    axes.set_axis_off()
    _legend(figure, dots, markerscale=2.5, handletextpad=0, columnspacing=1)
    return figure


@_as_svg
def feature_maps(scales: Scales) -> Figure:
    dilations, kernels, height, width = scales.maps.shape
    figure = Figure((10, 0.5 + dilations * (0.15 + 9 / (kernels + 1) * height / width)))
    grid = figure.subplots(dilations, kernels + 1, squeeze=False)
    _heat(grid[0, 0], scales.image, np.abs(scales.image).max()).set_title("The head")
    for axes in grid[1:, 0]:
        axes.set_axis_off()
    for (row, column), axes in np.ndenumerate(grid[:, 1:]):
        _heat(axes, scales.maps[row, column], np.abs(scales.maps[:, column]).max())
        axes.set_title("" if row else f"Kernel {column + 1}")
        axes.set_ylabel("" if column else f"Dilation {row + 1}")
    return figure


def _heat(axes: Axes, values: Floats, limit: float) -> Axes:
    axes.imshow(values, cmap="BrBG", vmin=-limit, vmax=limit, interpolation="nearest")
    axes.set(xticks=[], yticks=[], frame_on=False)
    return axes


def _layout(vectors: Floats) -> Floats:
    """The first two principal components."""
    centred = vectors - vectors.mean(axis=0)
    directions = np.linalg.eigh(centred.T @ centred)[1][:, ::-1][:, :2]
    return np.resize((centred @ directions).T, (2, len(vectors))).T


def _legend(figure: Figure, marks: dict[str, Any], **options: Any) -> None:
    names = [re.sub(r"\w+://[^|]*[/#](?=[^|])", "", x) for x in marks]  # IRIs differ at the end.
    names = [printable(x[:_LONGEST_NAME] + "…" * (len(x) > _LONGEST_NAME)) for x in names]
    columns = 4 if max(map(len, names)) < 20 else 2
    columns -= columns > 2 and max(map(len, names)) > 10
    figure.legend(marks.values(), names, loc="outside lower center", ncols=columns, **options)
