"""An ensemble of linear models on the same features, which is again one table."""

from dataclasses import dataclass

from moodbag.corpus.corpus import Corpus
from moodbag.corpus.tasks import Task
from moodbag.errors import MoodbagError, check_choice
from moodbag.models.model import Model


@dataclass(kw_only=True)
class Blend(Model):
    """W = sum of weight * member's W. The weights maximise the held-out likelihood, or are equal."""

    members: dict[str, Model | None]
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
        """The members that can do this task."""
        members = {name: m for name, m in self.members.items() if m and m.needs in (None, task.name)}
        if not members:
            raise MoodbagError(f"No member of this blend does task={task.name}. Add one to model.members.")
        return members

    def reads_context(self, block: str) -> bool:
        return any(member.reads_context(block) for member in self.members.values() if member)

    def gives_vote_shares(self, task: Task, corpus: Corpus) -> bool:
        return any(
            member.gives_vote_shares(task, corpus) for member in self.members_for(task, corpus).values()
        )
