import numpy as np
import pytest
import torch
from torch.testing import assert_close

from moodbag.features.bags import Bags
from moodbag.features.encoded import Encoded, Nested
from moodbag.matrices.matrix import Matrix
from moodbag.matrices.operator import column_sums
from moodbag.models.losses import Logistic, Softmax
from moodbag.models.priors import BlockPrior, Prior, PriorMatrix
from moodbag.nn.bag import SparseBag
from moodbag.nn.svm import SquaredHinge

ROWS, OUTPUTS = 23, 3


def noise(*shape):
    return torch.tensor(np.random.default_rng(shape).normal(size=shape), dtype=torch.float32)


def sparse(rows, columns):
    """With an empty row and an empty column."""
    values = noise(rows, columns).relu()
    values[1], values[:, 2] = 0, 0
    return values


def flat():
    x = sparse(ROWS, 30)
    return Matrix(Encoded(Bags.dense(x.numpy()))), torch.cat([x, torch.ones(ROWS, 1)], 1)


def two_level(kind=Matrix):
    x, words, parts = sparse(ROWS, 7), sparse(ROWS, 9), sparse(9, 11)
    first, *levels = (Bags.dense(matrix.numpy()) for matrix in (x, words, parts))
    return kind(Encoded(first, [Nested(*levels)])), torch.cat([x, words @ parts, torch.ones(ROWS, 1)], 1)


def mapped():
    (inner, x), scale, basis = two_level(), noise(7, 1), noise(11, 4)
    prior = Prior([BlockPrior(7, scale=scale), BlockPrior(11, basis=basis), BlockPrior(1)])
    return PriorMatrix(inner, prior), x @ torch.block_diag(scale[:, 0].diag(), basis, torch.ones(1, 1))


every_operator = pytest.mark.parametrize("make", [flat, two_level, mapped])


@every_operator
def test_an_operator_is_its_matrix(make):
    operator, x = make()
    table, residuals = noise(x.shape[1], OUTPUTS), noise(ROWS, OUTPUTS)
    assert (operator.height, operator.width) == x.shape
    assert_close(operator.scores(table), x @ table)
    assert_close(operator.transposed(residuals), x.T @ residuals)


@every_operator
@pytest.mark.parametrize("outputs", [1, 2, 3, 8, 11])
def test_a_single_transposed_product_is_the_same(make, outputs):
    (operator, x), residuals = make(), noise(ROWS, outputs).relu()
    assert_close(operator.transposed_once(residuals), x.T @ residuals)


@every_operator
@pytest.mark.parametrize("outputs", [1, OUTPUTS])
def test_blocks_share_out_the_rows(make, outputs):
    operator, x = make()
    table, residuals = noise(x.shape[1], outputs), noise(ROWS, outputs)
    blocks, total = operator.blocks(5, seed=0), torch.zeros_like(table)
    assert sorted(torch.cat([block.rows for block in blocks]).tolist()) == list(range(ROWS))
    for block in blocks:
        assert_close(block.scores(table), x[block.rows] @ table)
        block.add(total, block.transposed(residuals[block.rows]))
    assert_close(total, x.T @ residuals)


def test_a_basis_is_read_only_where_the_rows_use_it():
    (inner, x), basis = two_level(), noise(11, 4)
    expected = x @ torch.block_diag(torch.eye(7), basis, torch.ones(1, 1))
    basis[2] = torch.nan  # of the empty column
    operator = PriorMatrix(inner, Prior([BlockPrior(7), BlockPrior(11, basis=basis), BlockPrior(1)]))
    assert_close(operator.transposed(torch.eye(ROWS)), expected.T)
    (block,) = operator.blocks(1, seed=0)
    assert_close(block.transposed(torch.eye(ROWS)), expected.T)


def test_two_levels_flatten_to_their_product():
    encoded, x = two_level(lambda encoded: encoded)
    assert_close(Matrix(Encoded(encoded.flattened())).scores(torch.eye(x.shape[1])), x)


@every_operator
@pytest.mark.parametrize("in_a_block", [False, True])
def test_the_layers_gradient_is_autograds(make, in_a_block):
    operator, x = make()
    if in_a_block:
        operator = operator.blocks(8, seed=0)[0]
        x = x[operator.rows]
    layer = SparseBag(x.shape[1] - 1, OUTPUTS, weight=noise(x.shape[1], OUTPUTS))
    table = noise(x.shape[1], OUTPUTS).requires_grad_()
    layer(operator).logsumexp(1).sum().backward()
    (x @ table).logsumexp(1).sum().backward()
    assert layer.weight.grad.is_sparse == in_a_block
    assert_close(layer.weight.grad.to_dense(), table.grad)


@pytest.mark.parametrize("loss", [Logistic(), SquaredHinge(), Softmax()])
def test_curvature_is_the_hessian(loss):
    margins, targets, costs, v = noise(6, 3), torch.eye(3).repeat(2, 1), noise(6, 1).abs(), noise(3, 6).T
    hessian = torch.autograd.functional.hessian(lambda m: (costs * loss(m, targets)).sum(), margins)
    curvature = loss.curvature(margins, targets, costs)
    assert_close(curvature.times(v), (hessian * v).sum((2, 3)))
    assert_close(curvature.diagonal, hessian.reshape(18, 18).diag().view(6, 3))


@pytest.mark.parametrize("rows", [5, 1024, 1100])
def test_column_sums(rows):
    assert_close(column_sums(noise(rows, 3)), noise(rows, 3).sum(0), atol=1e-4, rtol=0)
