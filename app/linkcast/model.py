"""What `linkcast.load` gives: the predictor, for plain arguments and data frames."""

import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from pydantic import FailFast, TypeAdapter

from linkcast.answers import (
    Entity,
    Explanation,
    Fact,
    Neighbour,
    Prediction,
    RelationPrediction,
    Score,
)
from linkcast.errors import InputError, NameLookupError
from linkcast.graph.formats.source import Source
from linkcast.predictor import Predictor, raised, rebased
from linkcast.queries import (
    Direction,
    EntityQuery,
    EntitySearch,
    ExplainQuery,
    FactSearch,
    HeadQuery,
    RelationQuery,
    SimilarQuery,
    TailQuery,
    Triple,
    check_base_rate,
)
from linkcast.validating import checking

if TYPE_CHECKING:  # Polars is imported when it is first needed.
    import polars as pl

    from linkcast.frames import Rows
    from linkcast.screening.streaming import Screen

_QUERIES = TypeAdapter[list[EntityQuery]](Annotated[list[EntityQuery], FailFast()])
_TRIPLES = TypeAdapter[list[Triple]](Annotated[list[Triple], FailFast()])


class Model(Predictor):
    """A loaded bundle. It is safe to share across threads."""

    def predict_tail(
        self, head: str, relation: str, k: int = 10, **options: Any
    ) -> list[Prediction]:
        """The best answers to (head, relation, ?). The options are those of `/predict/tail`."""
        with checking():
            query = TailQuery(head=head, relation=relation, k=k, **options)
        return raised(self.answer([query])[0])

    def predict_head(
        self, tail: str, relation: str, k: int = 10, **options: Any
    ) -> list[Prediction]:
        """The best answers to (?, relation, tail). The options are those of `/predict/head`."""
        with checking():
            query = HeadQuery(tail=tail, relation=relation, k=k, **options)
        return raised(self.answer([query])[0])

    def predict_relation(
        self, head: str, tail: str, k: int = 10, *, filter_known: bool = True
    ) -> list[RelationPrediction]:
        """The best answers to (head, ?, tail), by the score of (head, relation, ?) for the tail."""
        with checking():
            query = RelationQuery(head=head, tail=tail, k=k, filter_known=filter_known)
        return raised(self.answer_relation(query))

    def predict_batch(
        self, queries: Iterable[Mapping[str, Any]]
    ) -> list[list[Prediction] | NameLookupError]:
        """Each query's predictions in order, or its error where a name is unknown or ambiguous."""
        with checking():
            return self.answer(_QUERIES.validate_python(queries))

    def score(
        self,
        triples: Iterable[Sequence[str] | Mapping[str, str]],
        direction: Direction = "tail",
        base_rate: float = 0.5,
    ) -> list[Score | NameLookupError]:
        """Each (head, relation, tail)'s score in order, or its error as in `predict_batch`."""
        fields = ("head", "relation", "tail")
        rows = (
            dict(zip(fields, x, strict=True)) if isinstance(x, tuple | list) and len(x) == 3 else x
            for x in triples
        )
        check_base_rate(base_rate)
        with checking():
            checked = _TRIPLES.validate_python(list(rows))
        return rebased(self.score_checked(checked, direction), base_rate)

    def predict_frame(
        self,
        queries: "Rows",
        relation: str | None = None,
        k: int = 10,
        *,
        columns: str | None = None,
        **options: Any,
    ) -> "pl.DataFrame":
        """As `linkcast predict --queries`. The options are those of `predict_tail`."""
        from linkcast.screening.screens import predicting
        from linkcast.screening.tables import Asking

        asking = Asking(relation, {"k": k, **options})
        return _whole(predicting(self, _origin(queries), columns, asking))

    def score_frame(
        self,
        triples: "Rows",
        direction: Direction = "tail",
        base_rate: float = 0.5,
        *,
        columns: str | None = None,
    ) -> "pl.DataFrame":
        """As `linkcast score`."""
        from linkcast.screening.screens import scoring

        return _whole(scoring(self, _origin(triples), columns, direction, base_rate))

    def discover(
        self,
        relation: str,
        k: int = 100,
        *,
        head_types: Sequence[str] | None = None,
        tail_types: Sequence[str] | None = None,
        exclude_relations: Sequence[str] = (),
    ) -> "pl.DataFrame":
        """As `linkcast discover`."""
        from linkcast.screening.discovery import best_links

        return best_links(self, relation, k, head_types, tail_types, exclude_relations)

    def embeddings(self) -> "pl.DataFrame":
        """Each entity's `id`, `label`, `type` and `vector`."""
        from linkcast.screening.embeddings import embedding_table

        return embedding_table(self.graph.entities, self._vectors, wide=False)

    def similar(
        self, entity: str, k: int = 10, *, types: list[str] | None = None
    ) -> list[Neighbour]:
        """The nearest other entities, by cosine."""
        with checking():
            query = SimilarQuery(entity=entity, k=k, types=types)
        return raised(self.answer_similar(query))

    def explain(self, head: str, relation: str, tail: str, k: int = 5) -> Explanation:
        """The strongest paths of known facts from the head to the tail."""
        with checking():
            query = ExplainQuery(head=head, relation=relation, tail=tail, k=k)
        return raised(self.answer_explain(query))

    def find_entities(self, text: str, limit: int = 20, *, type: str | None = None) -> list[Entity]:
        """Entities whose id or label starts with the text, holds it or resembles it."""
        with checking():
            query = EntitySearch(q=text, limit=limit, type=type)
        return list(self.lookups.entities(query)["entities"])

    def facts(self, entity: str, relation: str | None = None) -> list[Fact]:
        """The known facts that name an entity."""
        with checking():
            query = FactSearch(entity=entity, relation=relation)
        query = query.model_copy(update={"limit": len(self.graph.facts)})
        return list(self.lookups.facts(query)["facts"])


def _origin(rows: "Rows") -> Path | Source:
    from linkcast.frames import checked_frame
    from linkcast.graph.formats.frames import Frame

    return (
        Path(rows).expanduser()
        if isinstance(rows, str | os.PathLike)
        else Frame(checked_frame(rows))
    )


def _whole(screen: "Screen") -> "pl.DataFrame":
    import polars as pl

    blocks = list(screen.blocks(screen.open_table()))
    if not blocks:
        raise InputError("There are no rows to answer.")
    return pl.concat([frame for block in blocks for frame in screen.answer(block)])
