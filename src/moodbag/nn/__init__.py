"""The Lightning side: the layer, a module for each model, and the data module. See docs/lightning.md."""

from moodbag.nn.bag import SparseBag
from moodbag.nn.bayes import NaiveBayes
from moodbag.nn.datamodule import TextDataModule
from moodbag.nn.datasets import BagDataset, collate
from moodbag.nn.linear import LinearModule
from moodbag.nn.logistic import MaxEnt, Sigmoid
from moodbag.nn.module import BagModule
from moodbag.nn.svm import NBSVM, SVM

__all__ = [
    "NBSVM",
    "SVM",
    "BagDataset",
    "BagModule",
    "LinearModule",
    "MaxEnt",
    "NaiveBayes",
    "Sigmoid",
    "SparseBag",
    "TextDataModule",
    "collate",
]
