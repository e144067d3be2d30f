"""What is to be predicted from a row's votes: its one max label, or every label that is present."""

from dataclasses import dataclass, replace
from hashlib import blake2b

import numpy as np

from moodbag.corpus.corpus import Corpus
from moodbag.errors import MoodbagError, check_choice
from moodbag.parts import register

NEARLY_ALWAYS = 0.75
MANY_LABELS = 50  # among more, rare labels are the rule, and each one hardly counts


@register("task")
@dataclass(frozen=True)
class Task:
    """The thresholds apply to vote counts. Given labels are present as given."""

    name: str | None = None
    min_votes: float = 1
    min_share: float = 0.0
    min_total_votes: float = 1

    def __post_init__(self) -> None:
        if self.name is not None:
            check_choice("task", self.name, ("max_label", "presence"))
        for key in ("min_votes", "min_total_votes"):
            value = getattr(self, key)
            if not isinstance(value, int | float | np.number) or not value >= 0:
                raise MoodbagError(f"task.{key}={value} is not a number of votes. Use 0 or more.")
        if not isinstance(self.min_share, int | float | np.number) or not 0 <= self.min_share <= 1:
            raise MoodbagError(f"task.min_share={self.min_share} is not a share. Use 0 to 1, such as 0.1.")

    @property
    def exclusive(self) -> bool:
        return self.name == "max_label"

    @property
    def least_share(self) -> float:
        """From which a label is present, where rows give shares or probabilities in place of counts."""
        return self.min_share or 0.5

    def resolve(self, corpus: Corpus, needs: str | None = None) -> "Task":
        """Settle the name: what the model `needs`, else presence for label sets, else max_label."""
        if self.name and needs and self.name != needs:
            raise MoodbagError(
                f"This model predicts {needs} and does not fit task={self.name}. "
                f"Use task={needs}, or model=svm, which does both."
            )
        return replace(
            self, name=self.name or needs or ("presence" if corpus.kind == "labels" else "max_label")
        )

    def check_classes(self, corpus: Corpus) -> None:
        truth = self.targets(corpus)
        if (truth == truth[:1]).all():
            same = ", ".join(np.array(corpus.labels)[truth[:1].any(0)]) or "no label"
            fix = "Raise task.min_share, or add" if corpus.kind == "votes" and not self.exclusive else "Add"
            raise MoodbagError(
                f"All {len(corpus):,} training rows have the same answer ({same}), and a model needs at least two "
                f"classes. {fix} rows of another class."
            )

    def usable(self, corpus: Corpus) -> tuple[Corpus, list[str]]:
        """The rows that this task can learn from or be scored on, with notes for the user.

        An empty label set says that no label applies: presence learns from it, and it has no max label.
        """
        notes = []
        least = max(self.min_total_votes if corpus.kind == "votes" else 0, int(self.exclusive))
        totals = np.einsum("rl->r", corpus.votes)
        enough = totals >= least if corpus.counted else (totals > 0) | (not self.exclusive)
        if not enough.all():
            has_counts = corpus.kind == "votes" and corpus.counted
            why = f"fewer votes than task.min_total_votes={least:g}" if has_counts else "no label"
            if not enough.any():
                fix = "Lower it, or check the vote columns." if has_counts else "Label some."
                raise MoodbagError(f"All {len(corpus):,} rows have {why}. {fix}")
            notes.append(f"Left out {(~enough).sum():,} of {len(corpus):,} rows, which have {why}.")
            corpus = corpus.take(np.flatnonzero(enough))
        if not len(corpus):
            return corpus, notes
        if self.exclusive and corpus.kind != "label" and (ties := (_leaders(corpus).sum(axis=1) > 1).sum()):
            notes.append(
                f"{ties:,} of {len(corpus):,} rows tie for the max label; a hash of the text decides."
            )
        if not self.exclusive:
            notes += self._frequencies(corpus)
        return corpus, notes

    def _frequencies(self, corpus: Corpus) -> list[str]:
        shares = self.present(corpus).mean(axis=0)
        listed = ", ".join(f"{label} {share:.1%}" for label, share in zip(corpus.labels, shares, strict=True))
        if len(shares) > MANY_LABELS:
            listed = f"from {shares.min():.1%} to {shares.max():.1%}"
        notes = [f"Rows in which each label is present: {listed}."]
        if corpus.kind == "votes" and shares.mean() >= NEARLY_ALWAYS:
            notes.append(
                f"Nearly all labels are present ({shares.mean():.0%} on average): that says little. "
                f"Ask for a share of the votes, such as task.min_share={min(self.min_share + 0.1, 1):.2g}."
            )
        return notes

    def present(self, corpus: Corpus) -> np.ndarray:
        """bool [rows, labels]: votes >= min_votes and votes / the row's total >= min_share."""
        voted = corpus.votes > 0
        if corpus.kind != "votes":
            return voted
        if not corpus.counted:
            return corpus.votes >= np.float32(self.least_share)
        totals = corpus.votes.sum(axis=1, keepdims=True, dtype=np.float64)
        shares = corpus.votes / np.where(totals > 0, totals, 1)
        return voted & (corpus.votes >= self.min_votes) & (shares >= self.min_share)

    def winners(self, corpus: Corpus) -> np.ndarray:
        """int [rows]: the label with most votes. A tie depends on the text and the labels' names alone."""
        winners = corpus.votes.argmax(axis=1)
        if corpus.kind == "label":
            return winners
        leaders = _leaders(corpus)
        tied = np.flatnonzero(leaders.sum(axis=1) > 1)
        draws = _hashes(corpus.texts[tied].to_list())[:, None] ^ _hashes(list(corpus.labels))
        # SplitMix64's finaliser: a bare XOR would favour some labels in ties of three or more.
        draws = (draws ^ (draws >> 30)) * 0xBF58476D1CE4E5B9
        draws = (draws ^ (draws >> 27)) * 0x94D049BB133111EB
        winners[tied] = np.where(leaders[tied], draws | 1, 0).argmax(axis=1)
        return winners

    def targets(self, corpus: Corpus) -> np.ndarray:
        """bool [rows, labels]."""
        if self.exclusive and not (
            corpus.kind == "label" and np.count_nonzero(corpus.votes > 0) == len(corpus)
        ):
            return self.winners(corpus)[:, None] == np.arange(len(corpus.labels))
        return self.present(corpus)


def _leaders(corpus: Corpus) -> np.ndarray:
    return corpus.votes == corpus.votes.max(axis=1, keepdims=True)


def _hashes(strings: list[str]) -> np.ndarray:
    # Polars' hash is faster, but changes between its versions.
    return np.frombuffer(b"".join(blake2b(s.encode(), digest_size=8).digest() for s in strings), dtype="<u8")
