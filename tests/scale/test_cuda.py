import numpy as np
import pytest
import torch

from moodbag import Classifier

pytestmark = [
    pytest.mark.cuda,
    pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device"),
]


@pytest.mark.parametrize(
    "options",
    [
        {"model": "majority"},
        {"model": "nb"},
        {"model": "keyword", "overrides": {"model.positive": "calm", "model.negative": "sad"}},
        {"model": "two_stage", "c": 1.0, "overrides": {"model.neutral": "calm"}},
        {"model": "topic_votes", "features": "lda", "overrides": {"features.topics": 4}},
        {"model": "svm", "c": 1.0, "overrides": {"trainer.sample_mb": 0.06}},
        {"model": "maxent", "c": 1.0, "solver": "adagrad"},
        *({"model": model, "c": 1.0} for model in ("svm", "maxent", "sigmoid", "nbsvm", "mixture", "best")),
    ],
    ids=str,
)
def test_the_gpu_agrees_with_the_cpu(posts, options):
    cpu, gpu = (Classifier(**options, trainer=trainer).fit(*posts) for trainer in ("cpu", "gpu"))
    np.testing.assert_allclose(gpu.predict_proba(posts[0]), cpu.predict_proba(posts[0]), atol=0.05)
