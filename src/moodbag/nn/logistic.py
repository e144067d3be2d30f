"""Logistic regression: multinomial, or one for each label."""

from dataclasses import dataclass

from moodbag.errors import MoodbagError
from moodbag.models.model import is_positive
from moodbag.nn.linear import LinearModule


@dataclass(kw_only=True, eq=False)
class MaxEnt(LinearModule):
    """|W|^2 / 2 - c sum_i log softmax(x_i W)[y_i]: the penalty is a Gaussian prior of variance c = sigma^2."""

    sigma: float | None = None

    needs = "max_label"

    def __post_init__(self) -> None:
        if self.sigma is not None:
            if not is_positive(self.sigma) or self.c not in ("auto", float(self.sigma) ** 2):
                raise MoodbagError(
                    f"model.sigma={self.sigma} must be above zero, and stand in place of model.c."
                )
            self.c = float(self.sigma) ** 2
        super().__post_init__()


@dataclass(kw_only=True, eq=False)
class Sigmoid(LinearModule):
    """|W|^2 / 2 - c sum_i sum_k log sigmoid(y_ik x_i W_k), with y = +1 where a label is present, and else -1."""

    needs = "presence"
