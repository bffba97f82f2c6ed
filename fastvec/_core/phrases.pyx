"""Joins the phrases of a sentence or of an encoded corpus. Without a rule, every entry of the
table is a phrase."""

include "phrase_scores.pxi"
include "phrase_table.pxi"

from .tokens import TokenList


cdef struct Match:
    Py_ssize_t start, stop
    int32_t node
    double score


cdef Match next_match(
    PhraseTable table,
    Spelling spelling,
    Rule rule,
    const int32_t* ids,
    Py_ssize_t at,
    Py_ssize_t pause,
    Py_ssize_t size,
) except *:
    """The first phrase in ids[at:size]. Failing that it gives an empty match, at `size` or at the
    first place from `pause` on where a search can start afresh. Without ids, tokens come in the
    spelling's own order."""
    cdef Py_ssize_t i, start = at
    cdef int32_t opened = NONE, word = NONE
    cdef Token* token
    cdef double score = 0
    for i in range(at, size):
        if ids and i + 3 * LOOK_AHEAD < size:
            table.look_ahead(spelling.tokens, ids + i)
        if ids and ids[i] == END:
            opened = NONE
            continue
        token = spelling.tokens + (ids[i] if ids else i)
        opened = table.extend(opened, spelling, token, False)
        if token.connects:
            if i >= pause and opened == NONE:
                return Match(i, i, NONE, score)
            continue
        if table.count_of(opened):
            if rule is None:
                return Match(start, i + 1, opened, score)
            score = rule.score(
                table.count_of(word), table.count_of(token.node), table.count_of(opened)
            )
            if score > rule.threshold:
                return Match(start, i + 1, opened, score)
        if i >= pause:
            return Match(i, i, NONE, score)
        start = i
        opened = word = token.node
    return Match(size, size, NONE, score)


def join_sentence(
    PhraseTable table not None, list sentence, connectors, Rule rule, dict scores=None
):
    """The sentence with its phrases joined. `scores` receives {place in the result: score}."""
    cdef Spelling spelling = Spelling(table, sentence, connectors, False)
    cdef Py_ssize_t done, size = spelling.size
    cdef Match match = next_match(table, spelling, rule, NULL, 0, size, size)
    cdef list joined = sentence[:match.start]
    while match.node != NONE:
        if scores is not None:
            scores[len(joined)] = match.score
        joined.append(table.delimiter.join(sentence[match.start:match.stop]))
        done = match.stop
        match = next_match(table, spelling, rule, NULL, done, size, size)
        joined += sentence[done:match.start]
    return joined


@cython.final
cdef class CorpusJoiner:
    """Iterates over the ids of the joined corpus, in pieces, and fills in `tokens` as it goes,
    in order of first appearance."""

    cdef readonly object tokens
    cdef PhraseTable table
    cdef Spelling spelling
    cdef Rule rule
    cdef object old_tokens, ids
    cdef Py_ssize_t at, nodes
    # numbers[key] is 1 + the new id. A text's key is its node, which a token can share with a
    # phrase; the tokens that have no node follow.
    cdef int32_t[::1] numbers
    cdef dict scores  # by node, only for `find`

    def __init__(self, PhraseTable table not None, tokens, ids, connectors, Rule rule):
        self.table, self.rule, self.old_tokens, self.ids = table, rule, tokens, ids
        self.spelling, self.nodes = Spelling(table, tokens, connectors, False), table.size
        self.numbers = np.zeros(self.nodes + len(tokens) + 1, np.int32)
        self.tokens = TokenList()

    def __iter__(self):
        return self

    def __next__(self):
        cdef const int32_t[::1] ids = self.ids
        cdef Py_ssize_t n = 0, at = self.at, size = ids.shape[0]
        cdef Py_ssize_t pause = min(at + paging.STRIDE // sizeof(int32_t), size)
        if at == size:
            raise StopIteration
        cdef int32_t[::1] out = np.empty(pause - at + 2, np.int32)
        cdef Match match
        while at < pause:
            match = next_match(self.table, self.spelling, self.rule, &ids[0], at, pause, size)
            if n + match.start - at >= out.shape[0]:
                out = np.resize(out, n + match.start - at + 1)
            self.copy(&ids[at], match.start - at, &out[n])
            n += match.start - at
            if match.node != NONE:
                out[n] = self.phrase_id(match)
                n += 1
            at = match.stop
        paging.release(self.ids, self.at, at)
        self.at = at
        return np.asarray(out)[:n]

    cdef int copy(self, const int32_t* ids, Py_ssize_t size, int32_t* out) except -1:
        """Gives their new ids to tokens that are in no phrase."""
        cdef Token* spelt = self.spelling.tokens
        cdef int32_t* numbers = &self.numbers[0]
        cdef Py_ssize_t i, key
        for i in range(size):
            if ids[i] == END:
                out[i] = END
                continue
            key = spelt[ids[i]].node
            key = self.nodes + ids[i] if key == NONE else key
            if not numbers[key]:
                self.tokens.append_from(self.old_tokens, ids[i])
                numbers[key] = <int32_t>len(self.tokens)
            out[i] = numbers[key] - 1
        return 0

    cdef inline int32_t phrase_id(self, Match match) except -1:
        cdef int32_t node = match.node
        if node >= self.nodes:
            raise RuntimeError("the phrases changed while they were being applied")
        if self.scores is not None:
            self.scores[node] = match.score
        if not self.numbers[node]:
            self.tokens.append(self.table.text(node))
            self.numbers[node] = <int32_t>len(self.tokens)
        return self.numbers[node] - 1

    def find(self):
        """Goes through the corpus for {phrase: score} alone."""
        self.scores = {}
        for _ in self:
            pass
        return {self.table.text(node): score for node, score in self.scores.items()}
