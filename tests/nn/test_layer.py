import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.testing import assert_close
from torch.utils.data import DataLoader

from moodbag.nn import SparseBag, TextDataModule, collate

BAGS = st.lists(st.dictionaries(st.integers(0, 5), st.floats(-3, 3, width=32)), min_size=1, max_size=5)


@given(BAGS, st.booleans())
def test_the_layer_is_a_linear_layer_on_the_dense_matrix(bags, sparse):
    layer = SparseBag(6, 3, sparse)
    ids = torch.tensor([id for bag in bags for id in bag], dtype=torch.long)
    values = torch.tensor([value for bag in bags for value in bag.values()])
    offsets = torch.tensor([0, *map(len, bags)]).cumsum(0)[:-1]
    dense = torch.tensor([[bag.get(id, 0.0) for id in range(6)] + [1] for bag in bags])
    weight = layer.weight.detach().clone().requires_grad_()
    assert_close(found := layer(ids, offsets, values), expected := dense @ weight)
    (found.square().sum() + expected.square().sum()).backward()
    assert layer.weight.grad.is_sparse == sparse
    assert_close(layer.weight.grad.to_dense(), weight.grad, atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize("features", ["ngram", "rich"])
def test_mini_batches_hold_the_rows_of_the_full_batch(reviews, features):
    dataset = TextDataModule(reviews[0][:50], reviews[1][:50], features).dataset("train")
    layer, batches = (
        SparseBag(dataset[...].matrix.width - 1, 2),
        list(DataLoader(dataset, 7, collate_fn=collate)),
    )
    assert_close(torch.cat([layer(*batch[:3]) for batch in batches]), layer(dataset[...].matrix))
    assert torch.cat([batch.targets for batch in batches]).tolist() == dataset.corpus.votes.argmax(1).tolist()


def test_it_trains_inside_a_network_with_a_stock_optimiser(reviews):
    torch.manual_seed(0)
    data = TextDataModule(*reviews, "ngram", batch_size=64)
    bag, head = SparseBag(data.num_features, 8), torch.nn.Linear(8, data.num_classes)
    optimizer = torch.optim.Adam([*bag.parameters(), *head.parameters()], lr=0.01)
    for _ in range(4):
        for *bags, targets in data.train_dataloader():
            optimizer.zero_grad()
            torch.nn.functional.cross_entropy(head(bag(*bags).relu()), targets).backward()
            optimizer.step()
    right = [head(bag(*bags).relu()).argmax(1) == targets for *bags, targets in data.val_dataloader()]
    assert torch.cat(right).float().mean() > 0.6
