"""The kinds of table that users bring, and the names that head their columns."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

# For each role, its usual header names in groups. Within a group an earlier name wins. The first
# group wins over the others, whose words also head columns of dates, provenance and the like.
Roles = Mapping[str, Sequence[Sequence[str]]]

# Neo4j and Gremlin put a type or a purpose after a column's name: `code:string`, `pid:ID(Person)`.
_ANNOTATED = re.compile(
    r"(.*):(id|start_id|end_id|type|label|string)(?:\((.*)\))?(?:\{.*\})?", re.I
)


@dataclass(frozen=True)
class Kind:
    roles: Roles
    # What every row must have.
    required: tuple[str, ...]
    # What the columns are where there is no header.
    unheaded: tuple[str, ...]
    min_width: int
    advice: str = ""
    # Words that make a header with no other.
    enough_alone: tuple[str, ...] = ()


def _with_ids(*names: str) -> list[str]:
    return [name + ending for name in names for ending in ("id", "", "entity")]


def _of_nodes(name: str) -> list[str]:
    return [f"node{name}", f"entity{name}"]


_ENDS = ("head", "relation", "tail")
_FACT_ROLES: Roles = {
    "head": [
        [":start_id", "~from", "_start", *_with_ids("head", "subject"), "entity1", "node1"],
        *map(_with_ids, ("from", "start", "source", "src")),
        ["h", "s"],
    ],
    "relation": [
        [
            *(":type", "~label", "_type"),
            *_with_ids("predicate", "relation", "relationship", "rel"),
            *("relationtype", "relationshiptype", "metaedge"),
        ],
        *([name] for name in ("property", "edgetype", "edge", "type", "label")),
        ["r", "p"],
    ],
    "tail": [
        [":end_id", "~to", "_end", *_with_ids("tail", "object"), "entity2", "node2"],
        *map(_with_ids, ("to", "end", "target", "dst")),
        ["t", "o"],
    ],
}
_ADVICE = " Name the columns with --columns head=NAME,relation=NAME,tail=NAME."

FACTS = Kind(_FACT_ROLES, _ENDS, _ENDS, 3, _ADVICE)
# In a list of names, `label` and `type` describe the names.
_QUERY_ROLES: Roles = {
    **_FACT_ROLES,
    "relation": [_FACT_ROLES["relation"][0], ["r", "p"]],
    "k": [["k"]],
    "types": [["types"]],
}
QUERIES = Kind(_QUERY_ROLES, (), _ENDS, 1, _ADVICE, enough_alone=("head", "tail"))
_IDS = ["id", *_of_nodes("id"), "relationid", "entity", "relation", "relationtype"]
_LABELS = ["label", "name", *_of_nodes("name"), "relationname", "displayname", "title"]
NAMES = Kind(
    {
        "id": [[":id", "~id", "_id", *_IDS]],
        "label": [[*_LABELS, *_of_nodes("label"), "relationlabel", "symbol", "code"]],
        "type": [[":label", "~label", "_labels", "type", *_of_nodes("type"), "category", "kind"]],
        # Where people have names and films have titles, each row has one of the two.
        "title": [["title"]],
    },
    required=("id",),
    unheaded=("id", "label", "type"),
    min_width=2,
    advice=" Name its columns id, label and type.",
)


def spellings(cell: str) -> set[str]:
    """What a header may be matched as: a database's own marker, or its letters and digits."""
    folded = cell.strip().casefold()
    if annotated := _ANNOTATED.fullmatch(folded):
        if annotated[2] != "string":
            return {folded, f":{annotated[2]}"}
        return {folded, *spellings(annotated[1])}
    return {folded} if folded.startswith("~") else {folded, re.sub(r"[\W_]", "", folded)}


def id_space(cell: str) -> str:
    """Neo4j's ids need be distinct only within the space that the header names."""
    annotated = _ANNOTATED.fullmatch(cell)
    return (annotated[3] or "") if annotated and annotated[2].lower().endswith("id") else ""


def matches(cells: Sequence[str], groups: Sequence[Sequence[str]]) -> list[int]:
    """The columns that could hold a role."""
    spelled = list(map(spellings, cells))
    present = set().union(*spelled)
    best = [next((name for name in group if name in present), None) for group in groups]
    return [i for i, names in enumerate(spelled) if names & set(best[:1] if best[0] else best)]


def holds_nodes_and_facts(cells: Sequence[str]) -> bool:
    """Neo4j exports a whole database as one table, in which a row is one or the other."""
    return {"_id", "_start", "_end", "_type"} <= set(cells)
