"""What a solver minimises, and on which rows."""

from dataclasses import dataclass

from torch import Tensor

from moodbag.matrices.operator import Operator, RowBlock, column_sums
from moodbag.models.losses import Loss
from moodbag.models.priors import Prior, PriorMatrix


@dataclass(frozen=True, eq=False)
class Problem:
    """Rows to solve on, as liblinear calls them."""

    matrix: Operator
    targets: Tensor  # [rows, outputs], in [0, 1]
    costs: Tensor  # [rows, 1 or outputs]: how much each loss counts
    base_margins: Tensor | float = 0.0  # [rows, outputs], from the model that training continues from

    def part(self, block: RowBlock) -> "Problem":
        base = self.base_margins[block.rows] if isinstance(self.base_margins, Tensor) else self.base_margins
        return Problem(block, self.targets[block.rows], self.costs[block.rows], base)

    def for_outputs(self, outputs: slice) -> "Problem":
        """Of a loss that treats each output alone. It has no base margins yet."""
        costs = self.costs if self.costs.shape[1] == 1 else self.costs[:, outputs].contiguous()
        return Problem(self.matrix, self.targets[:, outputs].contiguous(), costs)

    def under(self, prior: Prior) -> "Problem":
        """The same problem in the prior's parameters theta."""
        matrix = PriorMatrix(self.matrix, prior) if prior.reshapes else self.matrix
        base = 0.0 if prior.mean is None else self.matrix.scores(prior.mean)
        return Problem(matrix, self.targets, self.costs, base)


@dataclass(frozen=True)
class Objective:
    """f(W) = |W|^2 / 2 + c sum_i cost_i loss(x_i W, t_i). The bias is a row of W, as in liblinear.

    Values are [outputs] if the loss treats each output alone, and else [1].
    """

    loss: Loss
    c: float

    @property
    def dual(self) -> str | None:
        """The loss's name among the dual solvers. A subclass of it may have another formula, and has no name."""
        return vars(type(self.loss)).get("dual")

    def losses(self, margins: Tensor, problem: Problem) -> Tensor:
        """f without the penalty."""
        return self.total(self.c * problem.costs * self.loss(margins + problem.base_margins, problem.targets))

    def __call__(self, table: Tensor, problem: Problem) -> Tensor:
        return self.total(table * table) / 2 + self.losses(problem.matrix.scores(table), problem)

    def per_row(self, value: Tensor, problem: Problem) -> Tensor:
        """f on the scale of one row's loss."""
        return value / (self.c * problem.matrix.height)

    def total(self, values: Tensor) -> Tensor:
        return column_sums(values) if self.loss.separable else values.sum().view(1)
