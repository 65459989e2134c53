"""A reader for each file format."""

from pathlib import Path

from linkcast.errors import DataError
from linkcast.graph.formats.delimited import Delimited
from linkcast.graph.formats.json_lines import JsonLines
from linkcast.graph.formats.source import Source, suffix_of

_JSON_LINES = (".jsonl", ".ndjson")
RDF = (".nt", ".ttl", ".nq", ".trig")
# Those that are read when a folder holds them. A .json file is often something else.
SUFFIXES = (".tsv", ".csv", ".txt", ".tab", *_JSON_LINES, ".parquet", *RDF)
# Their text might pass for delimited rows.
REFUSED = (".xlsx", ".xls", ".ods", ".zip", ".rdf", ".owl", ".xml", ".jsonld", ".graphml")


def open_source(path: Path, min_width: int) -> Source:
    suffix = suffix_of(path)
    if suffix in REFUSED:
        raise DataError(f"{path}: {suffix} files cannot be read. Save it as CSV or Turtle.")
    if suffix in (*_JSON_LINES, ".json"):
        return JsonLines(path)
    if suffix == ".parquet":
        from linkcast.graph.formats.frames import Parquet

        return Parquet(path)
    if suffix in RDF:
        from linkcast.graph.formats.rdf import Rdf

        return Rdf(path)
    return Delimited(path, min_width)
