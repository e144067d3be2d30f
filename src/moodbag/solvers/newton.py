"""Newton's method with preconditioned conjugate gradients, for smooth losses."""

from collections.abc import Callable

import torch
from torch import Tensor

from moodbag.matrices.operator import column_sums
from moodbag.models.objective import Problem
from moodbag.solvers.solver import ConvexSolver

MAX_INNER_STEPS = 50
RESIDUAL_SHARE = 0.15  # of the gradient's norm, at which an inner solve has done enough
SUFFICIENT_DECREASE = 1e-2
DIAGONAL_SHARE = 0.1
SYNCHRONOUS = ("cpu",)  # devices on which reading a value costs nothing


class Newton(ConvexSolver):
    """f is 1-strongly convex, so f - min f <= |gradient|^2 / 2: the duality gap that stops the solver."""

    def prepare(self, duals: Tensor | None) -> None:
        # Reading a value stalls a GPU. There, conjugate gradients take half again as many steps as they last needed.
        self.synchronous = self.problem.matrix.device.type in SYNCHRONOUS
        self.inner_steps = torch.tensor(MAX_INNER_STEPS if self.synchronous else MAX_INNER_STEPS // 5)

    def tensors(self) -> list[Tensor]:
        return [self.table, self.inner_steps]

    def iterate(self) -> bool:
        problem = self.problem
        margins = problem.matrix @ self.weight
        losses = self.objective.losses(margins, problem)
        (gradient,) = torch.autograd.grad(losses.sum(), self.weight)
        with torch.no_grad():
            gradient += self.table
            margins = margins + problem.base_margins
            values = losses + self._dot(self.table, self.table) / 2
            if self.certify(values, self._dot(gradient, gradient) / 2):
                return True
            direction, moved = self._direction(gradient, margins, problem)
            slope = self._dot(gradient, direction)
            self.table.addcmul_(direction, self._step(direction, moved, slope, margins, problem))
            # The bound often overstates the gap thirtyfold. For held-out margins, the Newton decrement will do.
            return not self.stopping.proven and self.certify(values, -slope / 2)

    def _dot(self, a: Tensor, b: Tensor) -> Tensor:
        if a.shape[1] == 1 or not self.objective.loss.separable:
            return torch.dot(a.view(-1), b.view(-1)).view(1)
        return self.objective.total(a * b)

    def _direction(self, gradient: Tensor, margins: Tensor, problem: Problem) -> tuple[Tensor, Tensor]:
        """Roughly solve (I + X' H X) d = -gradient. Returns d and X d."""
        matrix = problem.matrix
        curvature = self.objective.loss.curvature(margins, problem.targets, self.objective.c * problem.costs)
        precondition = self._preconditioner(curvature.diagonal, problem)
        direction, moved, residual = torch.zeros_like(gradient), torch.zeros_like(margins), -gradient
        scaled = precondition(residual)
        search, size = scaled.clone(), self._dot(residual, scaled)
        # The residual is the next gradient, which need be no smaller than the tolerance asks.
        wanted = self.allowed / self._dot(gradient, gradient).clamp(min=1e-30)
        enough = wanted.clamp(RESIDUAL_SHARE**2, 0.25) * size
        short = gradient.new_zeros(())
        for _ in range(int(self.inner_steps)):
            scores = matrix.scores(search)
            bent = matrix.transposed(curvature.times(scores)).add_(search)
            length = size / self._dot(search, bent).clamp(min=1e-30)
            direction.addcmul_(search, length)
            moved.addcmul_(scores, length)
            residual.addcmul_(bent, -length)
            scaled = precondition(residual)
            previous, size = size, self._dot(residual, scaled)
            unsolved = (size > enough).any()
            short += unsolved
            if self.synchronous and not unsolved:
                break
            torch.addcmul(scaled, search, size / previous.clamp(min=1e-30), out=search)
        if not self.synchronous:
            self.inner_steps.fill_(min(MAX_INNER_STEPS, int(1.5 * short) + 3))
        return direction, moved

    @staticmethod
    def _preconditioner(diagonal: Tensor, problem: Problem) -> Callable[[Tensor], Tensor]:
        """The inverse diagonal for centred features: as they stand, they all move with the bias."""
        sums = problem.matrix.transposed(diagonal)
        means = sums / (sums[-1] + 1)
        spreads = problem.matrix.transposed(diagonal, power=2).addcmul_(sums, means, value=-1).clamp_(min=0)
        # The whole diagonal would over-correct: most features are rare, and there the identity rules.
        spreads[-1], means[-1] = sums[-1], 0
        inverse = spreads.mul_(DIAGONAL_SHARE).add_(1).reciprocal_()

        def precondition(residual: Tensor) -> Tensor:
            scaled = torch.addcmul(residual, means, residual[-1], value=-1).mul_(inverse)
            scaled[-1] -= column_sums(means * scaled)
            return scaled

        return precondition

    def _step(
        self, direction: Tensor, moved: Tensor, slope: Tensor, margins: Tensor, problem: Problem
    ) -> Tensor:
        """Halve each problem's step until it lowers f enough."""
        loss, costs = self.objective.loss, self.objective.c * problem.costs
        before = loss(margins, problem.targets)
        along, square = self._dot(self.table, direction), self._dot(direction, direction)
        step = torch.ones_like(slope)
        for _ in range(20):
            # Summing differences keeps the small decreases that float32 would lose between two large sums.
            change = self.objective.total(costs * (loss(margins + step * moved, problem.targets) - before))
            enough = change + step * along + step**2 * square / 2 <= SUFFICIENT_DECREASE * step * slope
            if enough.all():
                break
            step = torch.where(enough, step, step / 2)
        return step
