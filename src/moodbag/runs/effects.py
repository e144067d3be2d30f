"""`effects=true`: each word's and each category's effect on each label, with an interval."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import polars as pl

from moodbag import fitting, progress
from moodbag.corpus.corpus import Corpus
from moodbag.corpus.splits import unit_numbers
from moodbag.errors import MoodbagError
from moodbag.evaluation.effects import Jackknife, effects_table
from moodbag.fitting.resampling import Refitter
from moodbag.models.two_stage import TwoStage
from moodbag.scoring.table import Table
from moodbag.scoring.terms import has_words, terms_of_texts
from moodbag.solvers.settings import Exact

SAMPLES = 40  # with effects=true
MIN_SAMPLES = 10
MIN_UNITS = 5
MAX_LABELS = 200  # a refit solves for all at once, at about 50 bytes a weight


def samples_asked(effects: object, recipe: fitting.Recipe, rows: Corpus) -> int:
    """How many subsamples the key `effects` asks for, if any. It refuses a recipe or rows that can give no effects."""
    if effects is None or effects is False:
        return 0
    if effects is not True and (not isinstance(effects, int) or effects < MIN_SAMPLES):
        raise MoodbagError(
            f"effects={effects} must be true, false, or a number of refits from {MIN_SAMPLES}."
        )
    if obstacle := _obstacle(recipe, rows):
        raise MoodbagError(
            f"There can be no effects: {obstacle}, or leave out effects={str(effects).lower()}."
        )
    return SAMPLES if effects is True else effects


def _obstacle(recipe: fitting.Recipe, rows: Corpus) -> str | None:
    if isinstance(recipe.model, TwoStage):
        return "two_stage has two tables, so a word has no single effect on a label. Use model=best"
    if not recipe.model.selects:
        return "this model learns no weights for words. Use model=best, svm, maxent or nb"
    if recipe.base:
        return "those of the init model would pass for findings in these texts. Use init=null"
    if recipe.selection:
        return (
            "a selection keeps the words that luck has favoured, whose intervals mislead. Use selection=none"
        )
    if recipe.featurizer.context:
        return "an encoder gives a word no weight outside a text. Use features=rich or best"
    if not any(map(has_words, recipe.featurizer.blocks.values())):
        return "these features hold no single words. Use features=rich or synset_lexicon"
    if not isinstance(recipe.solver, Exact):
        return "a solver that stops early would add its own noise to the intervals. Use solver=exact"
    if len(rows.labels) > MAX_LABELS:
        return f"the refits take {MAX_LABELS} labels at most, not {len(rows.labels):,}. Merge some with data.label_map"
    if (size := rows.texts.str.len_bytes().to_numpy().sum() / 1e6) > recipe.trainer.sample_mb:
        return f"the refits hold all texts in memory, and these are {size:,.1f} MB. Raise trainer.sample_mb"
    if (count := unit_numbers(rows).max() + 1) < MIN_UNITS:
        return (
            f"the intervals leave out whole groups and near-duplicates, and the training rows form only {count}. "
            f"Use {MIN_UNITS} or more groups"
        )
    return None


def estimate(recipe: fitting.Recipe, fit: fitting.Fit, samples: int) -> pl.DataFrame:
    """What effects.csv holds. The effects are the saved model's own, and the refits give their intervals."""
    table, rows, exclusive = fit.predictor.scorer, replace(fit.corpus, columns=None), recipe.task.exclusive
    assert isinstance(table, Table)
    featurizer = table.featurizer
    tokens = featurizer.text.refine(featurizer.tokenize(rows.texts, rows.queries))
    terms, jackknife = terms_of_texts(featurizer, tokens), Jackknife(unit_numbers(rows), samples, recipe.seed)
    refitter = Refitter(recipe, fit.members, rows, featurizer, featurizer.transform_refined(tokens))

    def estimates() -> Iterator[np.ndarray]:
        with progress.estimate("Refitting for the effects' intervals", samples) as show:
            for done, weights in enumerate(jackknife.row_weights(), 1):
                yield terms.effects(refitter.table(weights), exclusive)
                show(done)

    effects, biases = (terms.effects(each, exclusive) for each in (table.weights, refitter.table_by_chance()))
    errors = jackknife.standard_errors(estimates())
    return effects_table(terms.listing, rows.labels, effects, errors, biases, jackknife.freedom)
