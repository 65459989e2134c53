"""The services that a user could write instead. Usage: baselines.py KIND BUNDLE --port N"""

import sys
from pathlib import Path

import numpy as np
import uvicorn
from fastapi import FastAPI
from pydantic import BaseModel

from linkcast.bundle.reading import read_bundle


class Query(BaseModel):
    head: str
    relation: str
    k: int = 10


def empty(_):
    return lambda *_: []


def plain(bundle):
    """The bundle's own encoder, and one flat FAISS search that goes past the known tails."""
    import faiss

    from linkcast.runtime import open_session, session_options

    graph, table = bundle.graph, bundle.members[0].table
    session = open_session(bundle.members[0].encoder, session_options(threads=1))
    index, known = faiss.IndexFlatIP(table.shape[1]), {}
    index.add(table)
    for head, relation, tail in graph.facts.tolist():
        known.setdefault((head, relation), set()).add(tail)

    def predict(head, relation, k):
        inputs = {"heads": table[head : head + 1], "relations": np.array([2 * relation])}
        skipped = known.get((head, relation), ())
        scores, tails = index.search(session.run(None, inputs)[0], k + len(skipped))
        pairs = zip(tails[0].tolist(), scores[0].tolist(), strict=True)
        return [pair for pair in pairs if pair[0] not in skipped][:k]

    return predict


def pykeen(bundle):
    """ComplEx of the bundle's size, untrained, through PyKEEN's own prediction and filter."""
    from pykeen.models import ComplEx
    from pykeen.predict import predict_target
    from pykeen.triples import TriplesFactory

    graph = bundle.graph
    ids = ({x: i for i, x in enumerate(names.ids)} for names in (graph.entities, graph.relations))
    factory = TriplesFactory(graph.facts.astype(np.int64), *ids)
    dim = bundle.members[0].table.shape[1] // 2
    model = ComplEx(triples_factory=factory, embedding_dim=dim, random_seed=0)

    def predict(head, relation, k):
        found = predict_target(model, head=head, relation=relation, triples_factory=factory)
        best = found.filter_triples(factory).df.head(k)
        return zip(best["tail_id"].tolist(), best["score"].tolist(), strict=True)

    return predict


def main():
    kind, path, _, port = sys.argv[1:]
    bundle, app = read_bundle(Path(path)), FastAPI()
    predict = {"empty": empty, "plain": plain, "pykeen": pykeen}[kind](bundle)
    entities, relations = bundle.graph.entities, bundle.graph.relations

    @app.get("/readyz")
    async def ready() -> str:
        return "ready"

    # Not in a thread, which on one core would only slow it.
    @app.post("/predict/tail")
    async def predict_tail(query: Query) -> list[dict[str, str | float]]:
        asked = entities.find(query.head, "head"), relations.find(query.relation, "relation")
        return [{"entity": entities.ids[x], "score": y} for x, y in predict(*asked, query.k)]

    uvicorn.run(app, port=int(port), log_level="warning")


if __name__ == "__main__":
    main()
