"""What a search back end must do."""

from typing import Protocol

from linkcast.arrays import Floats, Ints


class Search(Protocol):
    """Proposes candidates. Filtering, exact scores and order are `top_k`'s work."""

    max_depth: int

    def shortlist(self, queries: Floats, depth: int) -> tuple[Ints, Floats]:
        """`depth` entities for each query, and a score that no other entity's exceeds."""
