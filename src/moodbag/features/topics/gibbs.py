"""The collapsed Gibbs sampler of latent Dirichlet allocation (Griffiths and Steyvers, 2004).

Each token in turn draws its topic k in proportion to (n_dk + alpha_k) (n_wk + ETA) / (n_k + ETA words), where the
counts leave that token out. Alpha is refitted to the counts by Minka's fixed-point iteration.

A large corpus is split into two halves by document and two halves by word. Two threads sample blocks that share
neither documents nor words, then swap their halves of the words. Only the topic totals n_k are common to both, so
each thread updates its own copy. The split does not depend on the number of cores, so neither does the result.
"""

import numpy as np

from moodbag._native.arrays import offsets_of, owners
from moodbag._native.compiled import (
    FloatRowsOut,
    Floats,
    FloatsOut,
    Ints,
    IntsOut,
    Longs,
    at,
    prefetch,
    summing_kernel,
)
from moodbag._native.threads import cut, in_threads

ETA, FIRST_ALPHA, LEAST_ALPHA = 0.01, 0.1, 1e-5
ALPHA_EVERY = 10  # sweeps
MANY_TOKENS = 50_000  # a corpus of this size or more is split between two threads
_LANES = 32  # topics are padded to a multiple of this, so that vectorised loops have no remainder


def sample(
    ids: np.ndarray, offsets: np.ndarray, words: int, topics: int, sweeps: int, seed: int
) -> tuple[np.ndarray, np.ndarray]:
    """p(word | topic) [words, topics] and alpha [topics], for the documents `ids[offsets[d]:offsets[d + 1]]`."""
    random, width = np.random.default_rng(seed), -(-topics // _LANES) * _LANES
    # Each document's tokens are sorted by word, so that those in one half of the vocabulary are adjacent.
    ids = ids[np.argsort(owners(offsets) * np.int64(words) + ids)]
    assigned = random.integers(topics, size=len(ids), dtype=np.int32)
    counts, alpha = np.zeros((words, width), np.float32), np.zeros(width, np.float32)
    np.add.at(counts.ravel(), ids * np.int64(width) + assigned, np.float32(1))
    alpha[:topics], totals = FIRST_ALPHA, np.bincount(assigned, minlength=width).astype(np.int32)
    halves = 1 + (len(ids) >= MANY_TOKENS)
    documents, vocabulary = cut(offsets, halves), cut(offsets_of(np.bincount(ids, minlength=words)), halves)
    if len(vocabulary) < halves:  # one word has most of the tokens
        vocabulary.append(slice(0, 0))
    turns = [list(zip(documents, order, strict=False)) for order in (vocabulary, vocabulary[::-1])[:halves]]

    def sample_block(block: tuple[slice, slice]) -> np.ndarray:
        (rows, wanted), own = block, totals.copy()
        ends, scratch = offsets[rows.start : rows.stop + 1], np.zeros((4, width), np.float32)
        _sweep(ids, ends, wanted.start, wanted.stop, draws, topics, alpha, assigned, counts, own, *scratch)
        return own - totals

    for sweep in range(1, sweeps + 1):
        draws = random.random(len(ids), np.float32)
        for blocks in turns:
            totals += sum(list(in_threads(sample_block, blocks)))
        if sweep % ALPHA_EVERY == 0:
            alpha[:topics] = fitted_alpha(alpha[:topics], assigned, offsets)
    smoothed = counts[:, :topics].astype(np.float64) + ETA
    return (smoothed / smoothed.sum(0)).astype(np.float32), alpha[:topics].copy()


def fitted_alpha(alpha: np.ndarray, assigned: np.ndarray, offsets: np.ndarray, steps: int = 10) -> np.ndarray:
    """alpha_k *= sum_d (psi(n_dk + alpha_k) - psi(alpha_k)) / sum_d (psi(n_d + A) - psi(A)), with A = sum alpha.

    psi is the digamma function. Since psi(n + a) - psi(a) is the sum of 1 / (a + i) over i < n, the update needs
    only histograms: how many documents have each count n_dk, and how many have each length n_d.
    """
    keys, sizes = np.unique(owners(offsets) * np.int64(len(alpha)) + assigned, return_counts=True)
    cells, having = np.unique(sizes * len(alpha) + keys % len(alpha), return_counts=True)
    sizes, topics = np.divmod(cells, len(alpha))
    lengths = np.bincount(np.diff(offsets))
    longer = (lengths.sum() - lengths.cumsum())[:-1]
    starts = offsets_of(sizes)
    cell = owners(starts)
    below = np.arange(len(cell)) - starts[cell]
    for _ in range(steps):
        gains = np.bincount(topics[cell], having[cell] / (alpha[topics[cell]] + below), len(alpha))
        alpha = np.maximum(
            alpha * gains / (longer / (alpha.sum() + np.arange(len(longer)))).sum(), LEAST_ALPHA
        )
    return alpha


@summing_kernel
def _sweep(
    ids: Ints,
    offsets: Longs,
    first_word: int,
    end_word: int,
    draws: Floats,
    topics: int,
    alpha: Floats,
    assigned: IntsOut,
    counts: FloatRowsOut,
    totals: IntsOut,
    local: FloatsOut,
    inverses: FloatsOut,
    weights: FloatsOut,
    chances: FloatsOut,
) -> None:
    """Draw a new topic for each token whose word lies in [first_word, end_word), using its uniform `draws`.

    `counts` is n_wk and `totals` is n_k. The rest is scratch space, by topic: `local` is n_dk, `inverses` is
    1 / (n_k + ETA words), `weights` is (n_dk + alpha_k) * inverses, and `chances` is the token's unnormalised p(k).
    """
    eta, smoothing, width = np.float32(ETA), np.float32(ETA * len(counts)), len(alpha)
    for topic in range(width):
        inverses[topic] = 1 / (totals[topic] + smoothing)
    for document in range(len(offsets) - 1):
        start, end = offsets[document], offsets[document + 1]
        for token in range(start, end):
            local[at(assigned[at(token)])] += 1
        for topic in range(width):
            weights[topic] = (local[topic] + alpha[topic]) * inverses[topic]
        for token in range(start, end):
            for line in range(0, width, 16):
                prefetch(counts, ids[at(min(token + 4, len(ids) - 1))] * width + line)
            if not first_word <= ids[at(token)] < end_word:
                continue
            word, old, total = at(ids[at(token)]), at(assigned[at(token)]), np.float32(0)
            for topic in range(width):
                chances[topic] = (counts[word, topic] + eta) * weights[topic]
                total += chances[topic]
            total, chances[old] = total - chances[old], 0
            # The current topic is tried first: many tokens keep it, and then no count changes.
            stay = (
                (counts[word, old] - 1 + eta) * (local[old] - 1 + alpha[old]) / (totals[old] - 1 + smoothing)
            )
            left = np.float32(draws[at(token)] * (total + stay) - stay)
            if left < 0:
                continue
            # Search the cumulative chances eight topics at a time, then one at a time.
            new = at(0)
            while new + at(8) < at(topics):
                eight = np.float32(0)
                for step in range(8):
                    eight += chances[new + at(step)]
                if left < eight:
                    break
                left, new = left - eight, new + at(8)
            while new < at(topics - 1) and left >= chances[new]:
                left, new = left - chances[new], new + at(1)
            assigned[at(token)] = new
            for topic, change in ((old, -1), (new, 1)):
                counts[word, topic] += change
                local[topic] += change
                totals[topic] += change
                inverses[topic] = 1 / (totals[topic] + smoothing)
                weights[topic] = (local[topic] + alpha[topic]) * inverses[topic]
        for token in range(start, end):
            local[at(assigned[at(token)])] = 0
