from array import array

from .arrays import Counts, Ids

SENTENCE_END: int

def translate(
    ids: Ids, entries: Ids, starts: array[int], pieces: array[int], inside_sentence: bool
) -> Ids: ...
def count(ids: Ids, distinct: int) -> tuple[Counts, int]: ...
def has_pair(ids: Ids, rows: Ids) -> bool: ...
