"""Margins to probabilities, through a rising piecewise-linear curve fitted on held-out rows.

Like isotonic regression the curve can take any rising shape, which Naive Bayes needs. It is strictly rising, so
the most probable label stays the one with the largest margin, and it has few knots, so small data cannot bend it.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from moodbag.parts import register
from moodbag.scoring.batches import BATCH_CELLS, in_batches
from moodbag.scoring.likelihood import SHORTLIST, maximum_likelihood, row_max, shortlist

MAX_PIECES = 10
ROWS_A_PIECE = 150
MAX_CELLS = 200_000  # rows times shortlisted labels; more adds time and no precision
MAX_INTERCEPT_CELLS = 50_000  # rows times labels squared; from more rows, a model learns a sound bias
MIN_SLOPE = 1e-3
INTERCEPT_PRECISION = 2.0  # of the intercepts' Gaussian prior, in log odds
MIN_GAP = 0.01  # the share of the winner's lead that intercepts always leave


@register("curve")
@dataclass
class Curve:
    """g(m) = intercept + sum_j slopes[j] * (how much of the way from 0 to m lies between edges j and j + 1)"""

    edges: np.ndarray  # rising, from -inf to inf
    slopes: np.ndarray
    intercept: float = 0.0

    @classmethod
    def over(cls, margins: np.ndarray, pieces: int, weights: np.ndarray | None = None) -> Self:
        """The identity, cut at the quantiles of these margins."""
        knots = np.unique(
            np.quantile(margins, np.arange(1, pieces) / pieces, method="inverted_cdf", weights=weights)
        )
        return cls(np.array([-np.inf, *knots, np.inf]), np.ones(len(knots) + 1))

    def pieces(self, margins: np.ndarray) -> np.ndarray:
        low, high = self.edges[:-1], self.edges[1:]
        return np.clip(margins[..., None], low, high) - np.clip(0, low, high)

    @cached_property
    def _bases(self) -> np.ndarray:
        anchors = np.clip(0, self.edges[:-1], self.edges[1:])
        return self.pieces(anchors) @ self.slopes - anchors * self.slopes + self.intercept

    def __call__(self, margins: np.ndarray) -> np.ndarray:
        piece = self.edges[1:-1].searchsorted(margins)
        return self._bases.take(piece) + self.slopes.take(piece) * margins


@register("link")
@dataclass
class Link:
    """One label a row: softmax(g(m + b - max(m + b))). Any number: sigmoid(g_k(m_k)). Uncalibrated, g(m) = m."""

    exclusive: bool
    gives_shares: bool = False  # uncalibrated, the margins are probabilities less their mean
    curves: list[Curve] | None = None
    top: Curve | None = None  # on the log odds of the most probable label, where the softmax misjudges them
    offsets: np.ndarray | None = None  # tuned for the metric; taken off the margins for the probabilities
    vote_shares: bool = False  # the curves were fitted to shares of the votes
    intercepts: np.ndarray | None = None  # b, for the probabilities alone; they never change the winner

    def decide(self, margins: np.ndarray) -> np.ndarray:
        """bool [rows, labels]: the largest margin, or each one above zero."""
        return margins.argmax(1)[:, None] == np.arange(margins.shape[1]) if self.exclusive else margins > 0

    def __call__(self, margins: np.ndarray) -> np.ndarray:
        return in_batches(self._probabilities, margins.shape[1], margins, in_cache=self.exclusive)

    def _probabilities(self, margins: np.ndarray) -> np.ndarray:
        logits = margins.astype(np.float64) - (0 if self.offsets is None else self.offsets)
        if not self.exclusive:
            if self.curves:
                logits = np.column_stack([curve(m) for curve, m in zip(self.curves, logits.T, strict=True)])
            return np.exp(-np.logaddexp(0, -logits))
        if self.gives_shares and not self.curves:
            mass = np.maximum(logits + 1 / logits.shape[1], 0)
        else:
            logits = _gaps(logits, self.intercepts)
            mass = np.exp(self.curves[0](logits) if self.curves else logits)
        if self.top:
            rows, winners, odds = np.arange(len(mass)), mass.argmax(1), _top_log_odds(mass)
            mass[rows, winners] = 0
            wanted = np.exp(self.top(odds)) * mass.sum(1)
            mass[rows, winners] = np.maximum(wanted, row_max(mass)[:, 0] * 1.001 + 1e-300)
        return mass / (mass @ np.ones(mass.shape[1]))[:, None]

    def fit(self, margins: np.ndarray, truth: np.ndarray, weights: np.ndarray | None = None) -> Self:
        """`truth` is [rows, labels]: bool, or each label's share."""
        rows = _sample(len(margins), margins.shape[1] if self.exclusive else 2)
        margins, truth = margins[rows], truth[rows]
        weights = np.ones(len(margins)) if weights is None else weights[rows] / (weights.mean() or 1)
        if self.exclusive:
            margins = margins.astype(np.float64)
            self.intercepts = _fit_intercepts(margins, truth, weights)
            self.curves = [_fit_softmax(_gaps(margins, self.intercepts), truth, weights)]
            if margins.shape[1] > 2:
                self.top = _fit_top(self(margins), truth, weights)
        else:
            by_label = zip(margins.T, truth.T, strict=True)
            self.curves = [_fit_sigmoid(m.astype(np.float64), t, weights) for m, t in by_label]
        return self


def blend_weights(members: list[np.ndarray], truth: np.ndarray, exclusive: bool) -> tuple[np.ndarray, float]:
    """The weights above zero that make the sum of these margins the best logits, and their mean log loss."""
    rows = _sample(*truth.shape)
    members, truth = [margins[rows] for margins in members], truth[rows]
    units = np.array([_unit(margins) for margins in members])
    listed, counts = shortlist(sum(m / (m.std() or 1) for m in members), truth)  # type: ignore[arg-type]
    design, truth = np.stack([margins[listed] for margins in members], -1) / units, truth[listed]
    weights, floor = np.ones(len(truth)), np.full(len(units), MIN_SLOPE)
    if exclusive:
        found, loss = maximum_likelihood(design, truth, weights, floor, counts=counts)
    else:  # each cell is a choice between no and yes
        design = np.stack([np.zeros_like(design), design], -2).reshape(-1, 2, len(members))
        weights, truth = np.tile(counts, len(truth)), np.stack([~truth, truth], -1).reshape(-1, 2)
        found, loss = maximum_likelihood(design, truth, weights, floor)
    return found / units, loss / weights.sum()


def _sample(rows: int, columns: int) -> np.ndarray | slice:
    """At random, since every nth row may be of one class."""
    most = min(MAX_CELLS // min(columns, SHORTLIST), 2 * BATCH_CELLS // columns)
    return (
        slice(None) if rows <= most else np.sort(np.random.default_rng(0).choice(rows, most, replace=False))
    )


def _unit(margins: np.ndarray) -> float:
    """Slopes are fitted per this much of a margin, which may be 0.001 for an SVM and 1,000 for Naive Bayes."""
    return max(float(np.abs(margins).mean()), 1e-6)


def _piece_count(rows: float) -> int:
    return int(np.clip(rows // ROWS_A_PIECE, 1, MAX_PIECES))


def _gaps(margins: np.ndarray, intercepts: np.ndarray | None) -> np.ndarray:
    """How far each label trails the winner. An intercept may narrow a gap, but never closes it."""
    gaps = margins - row_max(margins)
    if intercepts is None:
        return gaps
    return np.minimum(gaps + intercepts - intercepts[margins.argmax(1), None], MIN_GAP * gaps)


def _fit_intercepts(margins: np.ndarray, truth: np.ndarray, weights: np.ndarray) -> np.ndarray | None:
    """The b, on the scale of the margins, under which softmax(a (m + b)) is likeliest.

    From few rows, a penalised model learns a bias that is large beside its weights. A slope alone would be
    spent on turning that bias into the class shares, and leave every text with about those probabilities.
    A prior keeps b near zero, lest a handful of rows set it, unless the rows clearly call for more.
    """
    rows, labels = margins.shape
    if rows * labels * labels > MAX_INTERCEPT_CELLS:
        return None
    unit = _unit(margins - margins.mean(0))
    design = np.dstack([margins / unit, np.broadcast_to(np.eye(labels), (rows, labels, labels))])
    floor = np.append(MIN_SLOPE, np.full(labels, -np.inf))  # the slope a, then a * b
    (shrunk, loss), (free, lower_loss) = (
        maximum_likelihood(design, truth, weights, floor, precision * np.isinf(floor))
        for precision in (INTERCEPT_PRECISION, 1e-3)
    )
    found = free if _is_worth(loss - lower_loss, labels - 1, rows) else shrunk
    return found[1:] / found[0] * unit


def _fit_softmax(gaps: np.ndarray, truth: np.ndarray, weights: np.ndarray) -> Curve:
    listed, counts = shortlist(gaps, truth)
    gaps, truth = gaps[listed], truth[listed]
    runners_up = np.partition(gaps, -2, axis=1)[:, -2]
    curve = Curve.over(
        np.concatenate([runners_up, gaps[gaps < 0][:: gaps.shape[1]]]), _piece_count(len(gaps))
    )
    unit = _unit(gaps)
    design, floor = curve.pieces(gaps) / unit, curve.slopes * MIN_SLOPE
    curve.slopes = maximum_likelihood(design, truth, weights, floor, counts=counts)[0] / unit
    return curve


def _fit_sigmoid(margins: np.ndarray, truth: np.ndarray, weights: np.ndarray) -> Curve:
    # The knots follow both answers alike, or a rare label would have none where it becomes likely.
    inside, unit = truth.sum(), _unit(margins)
    balance = truth / max(inside, 1) + (1.0 - truth) / max(len(truth) - inside, 1)
    curve = Curve.over(margins, _piece_count(min(inside, len(truth) - inside)), balance)
    design = np.zeros((len(margins), 2, len(curve.slopes) + 1))
    design[:, 1, 0], design[:, 1, 1:] = 1, curve.pieces(margins) / unit
    floor = np.append(-np.inf, curve.slopes * MIN_SLOPE)
    found, _ = maximum_likelihood(design, np.column_stack([1.0 - truth, truth]), weights, floor)
    return Curve(curve.edges, found[1:] / unit, float(found[0]))


def _top_log_odds(mass: np.ndarray) -> np.ndarray:
    top = row_max(mass)[:, 0]
    return np.log(top / np.maximum(mass.sum(1) - top, 1e-12))


def _fit_top(probabilities: np.ndarray, truth: np.ndarray, weights: np.ndarray) -> Curve | None:
    """Among many labels, one curve can suit them all on average and still be wrong about the winner."""
    odds, right = _top_log_odds(probabilities), truth[np.arange(len(truth)), probabilities.argmax(1)]
    curve = _fit_sigmoid(odds, right, weights)
    before, after = (weights @ (np.logaddexp(0, logits) - right * logits) for logits in (odds, curve(odds)))
    return curve if _is_worth(before - after, len(curve.slopes) + 1, len(odds)) else None


def _is_worth(gain: float, parameters: int, rows: int) -> bool:
    """Schwarz's criterion (BIC): whether this gain in log likelihood pays for so many more parameters."""
    return bool(gain > parameters * np.log(rows) / 2)
