"""An ensemble of linear models on the same features, which is again one table."""

from dataclasses import dataclass, field
from typing import Any

from moodbag.corpus.corpus import Corpus
from moodbag.corpus.tasks import Task
from moodbag.errors import MoodbagError, check_choice
from moodbag.models.model import Model


@dataclass(kw_only=True)
class Blend(Model):
    """W = sum of weight * member's W. The weights maximise the held-out likelihood, or are equal."""

    members: dict[str, Model | None]
    for_labels: dict[str, list[Any]] = field(default_factory=dict)  # a member's fewest and most; default: any
    weighted: bool = True
    vote_shares: bool = False  # the config passes it on to the members, as it does `c`

    @property
    def tunes(self) -> bool:
        return (
            bool(self.offsets)
            or self.weighted
            or any(member.tunes for member in self.members.values() if member)
        )

    def __post_init__(self) -> None:
        check_choice("model.weighted", self.weighted, (True, False))

    def members_for(self, task: Task, corpus: Corpus) -> dict[str, Model]:
        """The members that can do this task, and are meant for so many labels."""
        members = {
            name: member
            for name, member in self.members.items()
            if member and member.needs in (None, task.name) and self._is_for(name, corpus)
        }
        if not members:
            raise MoodbagError(
                f"No member of this blend does task={task.name} with {len(corpus.labels):,} labels. "
                f"Add one to model.members, or change model.for_labels."
            )
        return members

    def _is_for(self, name: str, corpus: Corpus) -> bool:
        """Votes keep the members for few labels, since those learn each label's share."""
        fewest, most = self.for_labels.get(name, (1, None))
        count = 1 if corpus.kind == "votes" else len(corpus.labels)
        return fewest <= count <= (most or count)

    def reads_context(self, block: str) -> bool:
        return any(member.reads_context(block) for member in self.members.values() if member)

    def gives_vote_shares(self, task: Task, corpus: Corpus) -> bool:
        return any(
            member.gives_vote_shares(task, corpus) for member in self.members_for(task, corpus).values()
        )
