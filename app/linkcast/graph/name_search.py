"""Finding names from part of one, or from a misspelling."""

import re
from bisect import bisect_left
from collections.abc import Sequence

import numpy as np
from rapidfuzz import fuzz, process

from linkcast.arrays import Ints

MOST_MATCHES = 1_000
_LEAST_LIKENESS = 55
_LONGEST_INDEXED = 100
_MOST_POSTINGS = 150_000
_NAMES_AT_ONCE = 2**16
_BUCKET_BITS = 20
_BETWEEN_WORDS = re.compile(r"[^\w\n]+|_")
# Chinese and Japanese put no spaces between words, so each character counts as one.
_IDEOGRAPH = re.compile(r"[\u3040-\u30ff\u3400-\u9fff]")


class NameSearch:
    """Each name has an owner. Letter case is ignored."""

    def __init__(self, names: Sequence[str], owners: Ints) -> None:
        order = sorted(range(len(names)), key=lambda x: names[x].casefold())
        self._names, self._owners = [names[x] for x in order], owners[order]
        self._lengths = np.fromiter(map(len, self._names), np.int32, len(names))
        keys = np.concatenate(
            [
                _trigram_keys(self._names[start : start + _NAMES_AT_ONCE], start)
                for start in range(0, len(names), _NAMES_AT_ONCE)
            ]
        )
        keys.sort()
        self._starts = keys.searchsorted(np.arange(2**_BUCKET_BITS + 1) << 32)
        self._postings = keys.astype(np.int32)

    def find(self, text: str, allowed: Ints | None = None) -> list[int]:
        """The best owners: of names that start with the text, then hold it, then resemble it."""
        text = text.strip().casefold()
        first = bisect_left(self._names, text, key=str.casefold)
        last = bisect_left(self._names, text + "\U0010ffff", key=str.casefold)
        starting = self._best(np.arange(first, last), -self._lengths[first:last], allowed)
        others: list[int] = []
        if len(starting) < MOST_MATCHES:
            near = self._sharing_trigrams(text, allowed)
            folded = {x: self._names[x].casefold() for x in near}
            others = sorted((x for x in near if text in folded[x]), key=lambda x: len(folded[x]))
            alike = process.extract(
                text, folded, scorer=fuzz.WRatio, limit=None, score_cutoff=_LEAST_LIKENESS + 15
            )
            others += [x for _, _, x in alike]
        return list(dict.fromkeys(self._owners[starting + others].tolist()))[:MOST_MATCHES]

    def spelled_like(self, text: str) -> list[str]:
        if len(self._names) <= 10 * MOST_MATCHES:
            return closest(text, self._names)
        return closest(text, [self._names[x] for x in self._sharing_trigrams(text, None)])

    def _sharing_trigrams(self, text: str, allowed: Ints | None) -> list[int]:
        """The names that share the most with the text, going by its rarest trigrams."""
        if len(self._names) <= MOST_MATCHES:
            every = np.arange(len(self._names))
            return self._best(every, -every, allowed)
        buckets = _trigram_keys([text], 0) >> 32
        starts, ends = self._starts[buckets], self._starts[buckets + 1]
        parts, room = [self._postings[:0]], _MOST_POSTINGS
        for x in np.argsort(ends - starts, kind="stable"):
            if ends[x] - starts[x] > room and room < _MOST_POSTINGS:
                break
            parts.append(self._postings[starts[x] : min(ends[x], starts[x] + room)])
            room -= len(parts[-1])
        places, shared = np.unique(np.concatenate(parts), return_counts=True)
        return self._best(places, shared * 4_096 - self._lengths[places], allowed)

    def _best(self, places: Ints, merits: Ints, allowed: Ints | None) -> list[int]:
        """By merit, then in the order of the names."""
        keys = places - (merits.astype(np.int64) << 32)
        if allowed is not None:
            is_allowed = np.zeros(self._owners.max() + 1, dtype=bool)
            is_allowed[allowed] = True
            keys = keys[is_allowed[self._owners[places]]]
        if len(keys) > MOST_MATCHES:
            keys = np.partition(keys, MOST_MATCHES)[:MOST_MATCHES]
        best: list[int] = (np.sort(keys) & (2**32 - 1)).tolist()
        return best


def closest(name: str, names: Sequence[str], cutoff: int = _LEAST_LIKENESS) -> list[str]:
    """The few `names` nearest in spelling, ignoring case."""
    matches = process.extract(
        name.strip(),
        list(dict.fromkeys(names)),
        scorer=fuzz.ratio,
        processor=str.casefold,
        limit=5,
        score_cutoff=cutoff,
    )
    return [match for match, _, _ in matches]


def _trigram_keys(names: Sequence[str], first: int) -> Ints:
    """For each distinct trigram of each name: its bucket, then the name's place in 32 bits."""
    lines = (name[:_LONGEST_INDEXED].replace("\n", " ") for name in names)
    text = _IDEOGRAPH.sub(r" \g<0> ", " " + " \n ".join(lines).casefold() + " ")
    text = _BETWEEN_WORDS.sub(" ", text)
    codes = np.frombuffer(text.encode("utf-32-le", "replace"), np.uint32)
    is_break = codes == ord("\n")
    hashes = (codes[:-2] * np.uint32(1_000_003) + codes[1:-1]) * np.uint32(1_000_003) + codes[2:]
    buckets = (hashes * np.uint32(2_654_435_761)) >> np.uint32(32 - _BUCKET_BITS)
    keys = buckets.astype(np.int64) << 32 | (first + np.cumsum(is_break)[:-2])
    keys = np.sort(keys[~(is_break[:-2] | is_break[1:-1] | is_break[2:])])
    distinct: Ints = keys[np.diff(keys, prepend=-1) > 0]
    return distinct
