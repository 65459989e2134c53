from pathlib import Path
from typing import Annotated

from linkcast.cli import options
from linkcast.logs import printable


def embeddings(
    bundle: options.Bundle,
    out: Annotated[Path, options.OUT_FILE],
    overwrite: options.Overwrite = False,
) -> None:
    """Write each entity's vector, with its id, label and type."""
    from linkcast.bundle.reading import read_bundle
    from linkcast.screening.embeddings import embedding_table
    from linkcast.screening.writing import check_out, write_table

    check_out(out, overwrite=overwrite)
    opened = read_bundle(bundle)
    vectors = [member.vectors for member in opened.members]
    wide = out.suffix.lower() in (".csv", ".tsv")
    write_table(embedding_table(opened.graph.entities, vectors, wide=wide).lazy(), out)
    print(printable(f"Wrote {out} ({len(opened.graph.entities):,} entities)."))
