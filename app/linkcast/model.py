"""What `linkcast.load` gives: a predictor that also takes and gives data frames."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from linkcast.answers import Entity, Explanation, Fact, Neighbour
from linkcast.errors import InputError
from linkcast.graph.formats.source import Source
from linkcast.predictor import Predictor, raised
from linkcast.queries import (
    Direction,
    EntitySearch,
    ExplainQuery,
    FactSearch,
    SimilarQuery,
    checking,
)

if TYPE_CHECKING:  # Polars is imported when it is first needed.
    import polars as pl

    from linkcast.frames import Rows
    from linkcast.screening.streaming import Screen


class Model(Predictor):
    """A loaded bundle. It is safe to share across threads."""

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

        lists = {
            "head_types": head_types,
            "tail_types": tail_types,
            "exclude_relations": exclude_relations,
        }
        for name in (name for name, value in lists.items() if isinstance(value, str)):
            raise InputError(f"{name}: must be a list of names.", field=name)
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
