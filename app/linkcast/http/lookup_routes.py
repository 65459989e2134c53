"""The routes that look up a graph's names and facts."""

from typing import Annotated

from fastapi import FastAPI, Query

from linkcast.http.documenting import documented
from linkcast.lookups import Lookups
from linkcast.queries import EntitySearch, FactSearch, RelationSearch
from linkcast.serving import messages
from linkcast.serving.service import Service


def add_lookups(app: FastAPI, service: Service, *, needs_key: bool) -> None:
    async def entities(query: Annotated[EntitySearch, Query()]) -> bytes:
        """Entities whose id or label starts with `q`, then holds it, then resembles it."""
        return await service.look_up(Lookups.entities, query)

    async def relations(query: Annotated[RelationSearch, Query()]) -> bytes:
        """Relations, with their number of facts and the types that they link."""
        return await service.look_up(Lookups.relations, query)

    async def facts(query: Annotated[FactSearch, Query()]) -> bytes:
        """The known facts that name an entity, as they were given."""
        return await service.look_up(Lookups.facts, query)

    for endpoint, response in (
        (entities, messages.EntitiesResponse),
        (relations, messages.RelationsResponse),
        (facts, messages.FactsResponse),
    ):
        options = documented(404, 413, 422, 503, 504, needs_key=needs_key)
        app.get(f"/{endpoint.__name__}", tags=["Look-ups"], response_model=response, **options)(
            endpoint
        )
