"""A table that is small on disk: without its least useful features and weights, and with weights of a few bits.

It needs no texts. A feature's power is the sum of its squared values over the training rows, which the stored
document frequencies give. Times a squared weight, that is what the feature adds to a label's squared margins.
"""

from dataclasses import replace
from typing import TypeVar

import numpy as np

from moodbag import storage
from moodbag._native.arrays import offsets_of
from moodbag.corpus.tasks import MANY_LABELS
from moodbag.errors import MoodbagError
from moodbag.features.blocks import Block, CountedBlock
from moodbag.features.featurizer import Featurizer
from moodbag.features.nested import NestedBlock
from moodbag.features.vectors.pieces import Vectors
from moodbag.features.words.characters import Characters
from moodbag.scoring.batches import batches, in_batches
from moodbag.scoring.table import Table
from moodbag.scoring.word_scores import training_words

T = TypeVar("T")

TOLERANCE = 0.01  # chosen on held-out training rows of four sets
FEW_FEATURES = 1000  # a block with no more is not worth pruning
NEGLIGIBLE = 0.1  # of a label's root mean square weight; chosen on held-out training rows
IDF_STEPS = 64  # at least, up to the largest IDF
# Pruning shrinks the norm that a text's values are divided by, and so the kept values grow. On held-out rows,
# half of that growth (on a log scale) makes up for the lost features. The weights take back the other half.
REGROWTH = 0.25


def tolerance_asked(setting: object) -> float | None:
    """From the config key `compress`: true, false or a tolerance."""
    if isinstance(setting, bool | None):
        return TOLERANCE if setting else None
    return checked_tolerance(setting, "compress")


def checked_tolerance(value: object, name: str = "tolerance") -> float:
    if not isinstance(value, int | float) or not 0 < value < 1:
        raise MoodbagError(f"{name}={value} must be a number between 0 and 1, such as {TOLERANCE}.")
    return value


def compressed(table: Table, tolerance: float, exclusive: bool) -> Table:
    """The features that are dropped together gave at most the share `tolerance` of the squared margins."""
    old, weighting = table.featurizer, replace(table.featurizer.weighting)
    counted: list[CountedBlock] = old.of_kind(CountedBlock)  # type: ignore[type-abstract]
    widths = [block.width for block in counted]
    changed: dict[int, Block] = {}  # by the id of the old block
    *parts, bias = _split(table)

    powers = _counted_powers(old)
    kept = _worth_keeping(parts[0], powers, tolerance, exclusive)
    kept |= np.repeat([width <= FEW_FEATURES for width in widths], widths).astype(bool)
    parts[0] = _rounded(parts[0], powers, kept, tolerance, exclusive, weighting.unit_length)
    for block, mine in zip(counted, np.split(kept, np.cumsum(widths)), strict=False):
        changed[id(block)] = pruned = _copy(block)
        pruned.keep(mine)
    weighting.idf_ = None if old.weighting.idf_ is None else _coarse(old.weighting.idf_[kept])

    for place, other in enumerate(_uncounted(old), 1):
        if isinstance(other, NestedBlock) and other.width > FEW_FEATURES:
            powers = _nested_powers(other, old)
            changed[id(other)], parts[place] = _nested(other, parts[place], powers, tolerance, exclusive)
    blocks = {name: changed.get(id(block), block) for name, block in old.blocks.items()}
    featurizer = replace(old, blocks=blocks, weighting=weighting)
    featurizer.documents_ = np.delete(old.documents_, np.flatnonzero(~kept))
    return Table(featurizer, np.vstack([*parts, bias]))


def drop_negligible(table: Table, exclusive: bool) -> None:
    """In a table of many labels, set to zero the weights that are small beside their label's typical one.

    Most features say nothing of most labels, and zeros take no room in the model's file.
    """
    if table.outputs <= MANY_LABELS:
        return
    featurizer, (counted, *others, _) = table.featurizer, _split(table)
    groups = [(counted, _counted_powers(featurizer))]
    for block, weights in zip(_uncounted(featurizer), others, strict=True):
        if isinstance(block, NestedBlock):
            groups.append((weights, _nested_powers(block, featurizer)))
    for weights, powers in groups:
        if len(weights) > FEW_FEATURES:
            least = NEGLIGIBLE * np.sqrt(_mean_squares(weights, powers, exclusive))
            for rows in batches(len(weights), weights.shape[1], in_cache=True):
                weights[rows][np.abs(weights[rows]) < least] = 0


def _split(table: Table) -> list[np.ndarray]:
    """Views of the weights: of all counted blocks together, of each other block, and the bias."""
    starts = offsets_of([block.width for block in _uncounted(table.featurizer)])
    return np.split(table.weights, starts + len(table.weights) - 1 - starts[-1])


def _uncounted(featurizer: Featurizer) -> list[Block]:
    return [block for block in featurizer.columns if not isinstance(block, CountedBlock)]


def _nested(
    block: NestedBlock, weights: np.ndarray, powers: np.ndarray, tolerance: float, exclusive: bool
) -> tuple[Block, np.ndarray]:
    block, kept = _copy(block), np.ones(block.width, bool)
    if isinstance(block, Characters):
        kept = _worth_keeping(weights, powers, tolerance, exclusive)
        block.keys_, block.idf_ = block.keys_[kept], _coarse(block.idf_[kept])
    if isinstance(block, Vectors):  # the tokenizer can cut the training words again
        block.words_, block.word_pieces_ = [], block.word_pieces_[:0]
        block.word_offsets_ = block.word_offsets_[:1]
    return block, _rounded(weights, powers, kept, tolerance, exclusive, normalised=True)


def _counted_powers(featurizer: Featurizer) -> np.ndarray:
    width = sum(block.width for block in featurizer.columns if isinstance(block, CountedBlock))
    idf = featurizer.weighting.idf_
    return _seen(featurizer.documents_[:width]) * (1.0 if idf is None else idf.astype(np.float64) ** 2)


def _nested_powers(block: NestedBlock, featurizer: Featurizer) -> np.ndarray:
    """From the parts of the training words. If the model lists none, all features count alike."""
    words, documents = training_words(featurizer)
    if not words:
        return np.ones(block.width)
    parts = block.parts(words)
    return np.bincount(parts.ids, _seen(documents).repeat(parts.lengths) * parts.values**2, block.width)


def _seen(documents: np.ndarray) -> np.ndarray:
    """After `init`, only the new rows are counted. What was learned before must not pass for useless."""
    return np.maximum(documents, 1)


def _squares(weights: np.ndarray, exclusive: bool) -> np.ndarray:
    """Among exclusive classes, what a feature adds to all alike does not count."""
    return np.square(weights - weights.mean(1, keepdims=True) if exclusive else weights)


def _mean_squares(weights: np.ndarray, powers: np.ndarray, exclusive: bool) -> np.ndarray:
    """Of each label's weights, with each feature counted by its power."""
    shares, means = (powers / (powers.sum() or 1)).astype(np.float32), np.zeros(weights.shape[1], np.float32)
    for rows in batches(len(weights), weights.shape[1], in_cache=True):
        means += shares[rows] @ _squares(weights[rows], exclusive)
    return means


def _worth_keeping(weights: np.ndarray, powers: np.ndarray, tolerance: float, exclusive: bool) -> np.ndarray:
    """A mask of the features. Each label has an equal say, so that a rare one keeps its few words."""
    means = _mean_squares(weights, powers, exclusive)
    scales = 1 / np.where(means > 0, means, np.inf)
    worth = powers * in_batches(lambda some: _squares(some, exclusive) @ scales, len(scales), weights)
    rising, kept = worth.argsort(kind="stable"), np.ones(len(worth), bool)
    kept[rising[worth[rising].cumsum() < tolerance * worth.sum()]] = False
    return kept


def _rounded(
    weights: np.ndarray,
    powers: np.ndarray,
    kept: np.ndarray,
    tolerance: float,
    exclusive: bool,
    normalised: bool,
) -> np.ndarray:
    """The kept rows, in steps whose error (step^2 / 12) is at most a third of the tolerance for each label."""
    if len(weights) <= FEW_FEATURES or not powers[kept].any():
        return weights[kept]
    share, weights, powers = powers[kept].sum() / powers.sum(), weights[kept], powers[kept]
    if normalised:
        weights *= share**REGROWTH
    steps = np.sqrt(4 * tolerance * _mean_squares(weights, powers, exclusive))
    return in_batches(lambda some: _snapped(some, steps), len(steps), weights)


def _coarse(idf: np.ndarray) -> np.ndarray:
    return idf if len(idf) <= FEW_FEATURES else _snapped(idf, idf.max() / IDF_STEPS)


def _snapped(values: np.ndarray, step: np.ndarray) -> np.ndarray:
    """Multiples of the power of two at or below `step`. Most of their bits are zero, so they pack well."""
    step = np.exp2(np.floor(np.log2(np.maximum(step, 1e-20)))).astype(np.float32)
    return np.round(values / step) * step + np.float32(0)  # without the sign of -0.0


def _copy(part: T) -> T:
    """Its fields alone, without the indexes that it has built from them."""
    return storage.loads(storage.dumps(part))
