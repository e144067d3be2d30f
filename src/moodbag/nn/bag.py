"""The one layer of every model."""

import torch
from torch import Tensor, nn
from torch.nn.functional import embedding, embedding_bag

from moodbag.matrices.operator import Operator


class SparseBag(nn.Module):
    """A linear layer on bags of features: the sum of value * weight[id] over each bag, plus a bias.

    `weight` is [num_features + 1, num_outputs], and its last row is the bias. It starts small and random unless
    it is given. With `sparse`, its gradient has only the rows that a batch uses, as in `nn.EmbeddingBag`.
    """

    def __init__(
        self, num_features: int, num_outputs: int, sparse: bool = False, weight: Tensor | None = None
    ) -> None:
        super().__init__()
        self.num_features, self.num_outputs, self.sparse = num_features, num_outputs, sparse
        if weight is None:
            bound = (num_features + 1) ** -0.5
            weight = torch.empty(num_features + 1, num_outputs).uniform_(-bound, bound)
        self.weight = nn.Parameter(weight)

    def forward(
        self, ids: Tensor | Operator, offsets: Tensor | None = None, values: Tensor | None = None
    ) -> Tensor:
        """[bags, num_outputs]. `ids` and `values` are [entries]; `offsets` [bags] says where each bag starts.

        The bags of a whole data set come as one `Operator` in place of the three, with a quicker backward pass.
        """
        if isinstance(ids, Operator):
            return ids @ self.weight
        sums = embedding_bag(
            ids, self.weight, offsets, mode="sum", sparse=self.sparse, per_sample_weights=values
        )
        return sums + embedding(ids.new_full((1,), self.num_features), self.weight, sparse=self.sparse)

    def extra_repr(self) -> str:
        return f"{self.num_features}, {self.num_outputs}" + ", sparse=True" * self.sparse
