from collections.abc import Iterator
from typing import Any

from linkcast.cli import options
from linkcast.cli.output import print_json, print_table
from linkcast.graph.findings import findings
from linkcast.logs import printable

_MOST_LISTED = 30


def inspect(
    data: options.Data,
    columns: options.Columns = None,
    symmetric: options.Symmetric = None,
    target: options.Target = None,
    seed: options.Seed = None,
    as_json: options.Json = False,
) -> None:
    """Describe facts or a bundle, and what in them would flatter an evaluation."""
    from linkcast.inspecting import inspect_graph

    report = inspect_graph(data, columns, symmetric or (), target, seed or 0)
    if as_json:
        print_json(report)
        return
    for line in _overview(report):
        print(printable(line))
    if report["types"]:
        print()
        print_table(["entities", "type"], _cut([[n, x] for x, n in report["types"].items()]))
    print()
    rows = [
        [x["facts"], x["relation"], _ends(x)]
        for x in sorted(report["by_relation"], key=lambda x: -x["facts"])
    ]
    print_table(["facts", "relation", "links" if report["types"] else ""], _cut(rows))
    print()
    for line in list(findings(report)) or ["Nothing here would flatter an evaluation."]:
        print(printable(line))


def _cut(rows: list[list[Any]]) -> list[list[Any]]:
    rest = rows[_MOST_LISTED:]
    if not rest:
        return rows
    more = [sum(x[0] for x in rest), f"({len(rest):,} more; --json lists all)", ""]
    return [*rows[:_MOST_LISTED], more[: len(rows[0])]]


def _ends(relation: dict[str, Any]) -> str:
    heads, tails = (", ".join(relation[end][:2]) for end in ("head_types", "tail_types"))
    return f"{heads or '?'} {'<->' if relation['symmetric'] else '->'} {tails or '?'}" * bool(
        heads or tails
    )


def _overview(report: dict[str, Any]) -> Iterator[str]:
    if model := report.get("model"):
        kinds = ", ".join(x["settings"].get("model", "?") for x in model["members"])
        yield f"Bundle {model['name']}, version {model['version']}: {kinds}."
    splits, degrees, hub = report["splits"], report["degrees"], report["hubs"][0]
    yield (
        f"{report['entities']:,} entities ({report['labelled_entities']:,} with a label), "
        f"{report['relations']:,} relations and {report['triples']:,} distinct facts."
    )
    yield f"{splits['train']:,} training, {splits['valid']:,} validation, {splits['test']:,} test."
    yield (
        f"Facts for each entity: median {degrees['median']:g}, mean {degrees['mean']:.1f}, most "
        f"{degrees['max']:,} ({hub['label']}). {degrees['entities_in_one_fact']:,} are in just one."
    )
    counts = {"repeated rows": report.get("duplicates"), "self-loops": report["self_loops"]}
    counts |= {f"{what} left out": count for what, count in report.get("left_out", {}).items()}
    if listed := [f"{what}: {count:,}" for what, count in counts.items() if count]:
        yield f"{'; '.join(listed).capitalize()}."
