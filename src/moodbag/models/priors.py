"""What is known of the weights before training, as a map from the solver's parameters to the table."""

from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import linear

from moodbag._native.threads import in_threads
from moodbag.errors import MoodbagError
from moodbag.features.featurizer import Featurizer
from moodbag.features.nested import NestedBlock
from moodbag.matrices.device_bags import raised
from moodbag.matrices.operator import Operator, RowBlock, column_sums
from moodbag.matrices.rows import RowRuns


@dataclass(frozen=True, eq=False)
class BlockPrior:
    """One block's rows of the table: W = basis theta, or scale * theta, or theta itself."""

    width: int
    basis: Tensor | None = None  # [width, dimensions]; no dimensions leave these rows at zero
    scale: Tensor | None = None  # [width, outputs]
    rows: Tensor | None = None  # set if `basis` holds only these rows; the others are zero

    @property
    def parameters(self) -> int:
        return self.width if self.basis is None else self.basis.shape[1]

    @cached_property
    def _squares(self) -> Tensor:
        assert self.basis is not None
        return self.basis.square()

    def times(self, values: Tensor, power: int, transposed: bool, out: Tensor) -> None:
        if self.basis is not None:
            # BLAS is several times faster with the tall matrix on these sides.
            basis = self.basis if power == 1 else self._squares
            if transposed:
                out.copy_(((values if self.rows is None else values[self.rows]).T @ basis).T)
            elif self.rows is None:
                out.copy_(linear(basis, values.T.contiguous()))
            else:
                out.zero_().index_copy_(0, self.rows, linear(basis, values.T.contiguous()))
        elif self.scale is not None:
            # Squares only scale steps, where one output may stand for all.
            scale = raised(self.scale, power)
            torch.mul(
                values, scale if values.shape[1] == scale.shape[1] else scale.mean(1, keepdim=True), out=out
            )
        else:
            out.copy_(values)


@dataclass(frozen=True, eq=False)
class Prior:
    """W = mean + R theta. The penalty falls on theta, so the weights are drawn to the mean and R's range."""

    blocks: list[BlockPrior]  # the last is the bias
    mean: Tensor | None = None

    @classmethod
    def of(
        cls,
        featurizer: Featurizer,
        matrix: Operator,
        targets: Tensor,
        wanted: list[str] | None,
        ratio_floor: float | None,
        base_weights: np.ndarray | None,
    ) -> "Prior":
        """For the `wanted` blocks of features, by default all. A block of vectors brings its basis.

        With a `ratio_floor`, the other blocks are scaled by their log-count ratios. `base_weights` are the mean.
        """
        if unknown := set(wanted or ()) - set(featurizer.blocks):
            raise MoodbagError(
                f"The model asks for the block {min(unknown)}, and the features have: "
                f"{', '.join(featurizer.blocks)}. Choose features that have it, such as unigram_bigram."
            )
        columns, used = (
            featurizer.columns,
            [id(featurizer.blocks[name]) for name in wanted or featurizer.blocks],
        )
        scales: list[Tensor | None] = [None] * len(columns)
        if ratio_floor is not None:
            counts = matrix.transposed_once(torch.cat([targets, 1 - targets], 1), power=0)[:-1]
            parts = counts.split([block.width for block in columns])
            scales = list(in_threads(partial(_log_ratios, floor=ratio_floor), parts))
        blocks = []
        for block, scale in zip(columns, scales, strict=True):
            basis = block.basis() if isinstance(block, NestedBlock) else None
            if id(block) not in used:
                basis = np.empty((block.width, 0), np.float32)
            if basis is None:  # every row has all of an encoder's features, so their counts say nothing
                blocks.append(BlockPrior(block.width, scale=None if block is featurizer.context else scale))
            else:
                blocks.append(BlockPrior(block.width, basis=torch.from_numpy(basis).to(matrix.device)))
        mean = None if base_weights is None else _padded(base_weights, matrix, targets.shape[1])
        return cls([*blocks, BlockPrior(1)], mean)

    @property
    def parameters(self) -> list[int]:
        """How many rows of theta each block has."""
        return [block.parameters for block in self.blocks]

    @property
    def reshapes(self) -> bool:
        """Whether R is anything but the identity."""
        return any(block.basis is not None or block.scale is not None for block in self.blocks)

    def used_rows(self, matrix: Operator) -> list[Tensor | None]:
        """For each block with a basis, the rows that this matrix reads: often a tenth of a pretrained table."""
        if all(block.basis is None for block in self.blocks):
            return [None] * len(self.blocks)
        if isinstance(matrix, RowBlock):
            used = torch.zeros(matrix.width, device=matrix.device).index_fill_(0, matrix.columns, 1)
        else:
            ones = torch.ones(matrix.height, 1, dtype=torch.float32, device=matrix.device)
            used = matrix.transposed(ones, power=0)
        parts = used.split([block.width for block in self.blocks])
        return [
            None if block.basis is None else part.nonzero()[:, 0]
            for block, part in zip(self.blocks, parts, strict=True)
        ]

    def among(self, used: list[Tensor | None]) -> "Prior":
        """R with only these rows of its bases."""
        return Prior(
            [
                block
                if block.basis is None or rows is None
                else replace(block, basis=block.basis.index_select(0, rows), rows=rows)
                for block, rows in zip(self.blocks, used, strict=True)
            ]
        )

    def table(self, theta: Tensor) -> Tensor:
        table = self.times(theta) if self.reshapes else theta
        return table if self.mean is None else table + self.mean

    def times(self, values: Tensor, power: int = 1, transposed: bool = False) -> Tensor:
        """R values, or R' values."""
        sizes = [self.parameters, [block.width for block in self.blocks]]
        before, after = sizes[::-1] if transposed else sizes
        result = values.new_empty(sum(after), values.shape[1])
        for block, part, out in zip(self.blocks, values.split(before), result.split(after), strict=True):
            block.times(part, power, transposed, out)
        return result


def _log_ratios(counts: Tensor, floor: float) -> Tensor:
    """r = log((p / |p|) / (q / |q|)), where p and q count the rows inside and outside a class, plus one."""
    (p, q), (p_total, q_total) = counts.add_(1).chunk(2, 1), column_sums(counts).chunk(2)
    # In place, since fresh memory costs more than the logarithm.
    ratios = (p / q).mul_(q_total / p_total).log_()
    return ratios.square_().add_(floor).sqrt_() if floor else ratios


def _padded(weights: np.ndarray, matrix: Operator, outputs: int) -> Tensor:
    """A saved model's weights, then zeros for the new words, then its bias."""
    saved = torch.tensor(weights, device=matrix.device)
    if outputs < saved.shape[1]:
        saved = saved[:, 1:] - saved[:, :1]
    return torch.cat([saved[:-1], saved.new_zeros(matrix.width - len(saved), outputs), saved[-1:]])


class PriorMatrix(Operator):
    """X R: the matrix as a solver sees it."""

    def __init__(self, inner: Operator, prior: Prior) -> None:
        self.inner, self.prior = inner, prior
        self.height, self.device = inner.height, inner.device
        self.width = sum(prior.parameters)

    @cached_property
    def runs(self) -> RowRuns | None:
        """Rows can be read one by one only if R is diagonal, apart from blocks that it leaves out altogether."""
        blocks, runs = self.prior.blocks, self.inner.runs
        if runs is None or any(block.basis is not None and block.parameters for block in blocks):
            return None
        outputs = max(1 if block.scale is None else block.scale.shape[1] for block in blocks)
        ones = torch.ones(1, 1, dtype=torch.float32).expand(runs.columns.size, outputs)
        kept = np.repeat([block.basis is None for block in blocks], [block.width for block in blocks])
        return replace(
            runs, columns=runs.columns[kept], scales=self.prior.times(ones, transposed=True).numpy()
        )

    @cached_property
    def _used(self) -> list[Tensor | None]:
        return self.prior.used_rows(self.inner)

    @cached_property
    def _narrow(self) -> Prior:
        return self.prior.among(self._used)

    def _times(self, values: Tensor, power: int, transposed: bool = False) -> Tensor:
        # Many blocks would together keep many copies of a basis.
        prior = self.prior.among(self._used) if isinstance(self, RowBlock) else self._narrow
        return prior.times(values, power, transposed)

    def scores(self, table: Tensor, power: int = 1) -> Tensor:
        return self.inner.scores(self._times(table, power), power)

    def transposed(self, residuals: Tensor, power: int = 1) -> Tensor:
        table = self.inner.transposed(residuals, power)
        if isinstance(self.inner, RowBlock):
            table = self.inner.add(table.new_zeros(self.inner.width, table.shape[1]), table)
        return self._times(table, power, transposed=True)

    def blocks(self, count: int, seed: int) -> list[RowBlock]:
        columns = torch.arange(self.width, device=self.device)
        return [_PriorRows(block, self.prior, columns) for block in self.inner.blocks(count, seed)]


class _PriorRows(PriorMatrix, RowBlock):
    def __init__(self, inner: RowBlock, prior: Prior, columns: Tensor) -> None:
        super().__init__(inner, prior)
        self.rows, self.columns = inner.rows, columns
