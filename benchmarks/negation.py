"""How often the default recipe reads templated negations, and the same sentences without the negation, rightly.

python -m benchmarks.negation --data DIR

The sentences are model-written and model-labelled. Make choices on DEVELOPMENT, and only score FINAL: the two
share no template and no opinion word.
"""

import argparse
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.accuracy import Row
from benchmarks.measuring import table
from moodbag import fitting
from moodbag.scoring.predictor import Predictor

# Positive words, negative words, and templates for them as "plain|negated".
Group = tuple[str, str, list[str]]

DEVELOPMENT: list[Group] = [
    (
        "good great friendly helpful tasty clean funny impressive reliable happy",
        "bad terrible rude boring dirty annoying stupid ugly slow disappointing",
        [
            "the waiter was {}|the waiter was not {}",
            "This place is {}.|This place isn't {}.",
            "it's very {}|it's not very {}",
            "The staff were {} today|The staff weren't {} at all today",
            "I think the show is {}|I don't think the show is {}",
            "that was a {} experience|that was not a {} experience",
            "They are always {}!|They are never {}!",
            "honestly it was {}|honestly it was hardly {}",
        ],
    ),
    (
        "love like enjoy trust",
        "hate dislike regret resent",
        ["I {} it|I don't {} it", "We really {} this phone.|We really do not {} this phone."],
    ),
    (
        "fun joy benefit success",
        "problem trouble pain damage",
        ["there was some {}|there was no {}", "it ended with {}|it ended without any {}"],
    ),
    (
        "excellent pleasant wonderful comfortable interesting beautiful nice useful enjoyable amazing polite fresh",
        "awful horrible dull nasty useless painful unpleasant lousy noisy disgusting confusing poor",
        [
            "The hotel is {}.|The hotel is not {}.",
            "Our trip was {}|Our trip wasn't {}",
            "the new update is really {}|the new update isn't really {}",
            "I found the book {}.|I did not find the book {}.",
            "Their meals have been {}|Their meals have never been {}",
            "{}, to be honest|not {}, to be honest",
            "I would call the concert {}.|I wouldn't call the concert {}.",
            "my room was so {} last night|my room wasnt so {} last night",
            "The ending seems {} to me.|The ending doesn't seem {} to me.",
            "There is something {} about this car.|There is nothing {} about this car.",
        ],
    ),
    (
        "recommend admire appreciate adore respect",
        "despise loathe blame dread detest",
        [
            "My parents {} the school.|My parents do not {} the school.",
            "you will {} their work|you won't {} their work",
            "I can say that I {} him|I can't say that I {} him",
        ],
    ),
    (
        "pleasure delight improvement triumph bargain",
        "disaster failure mess nightmare disappointment",
        [
            "The sequel is a {}.|The sequel is no {}.",
            "Moving here was quite a {}|Moving here was not much of a {}",
        ],
    ),
]
FINAL: list[Group] = [
    (
        "lovely brilliant delicious charming clever elegant exciting fantastic attractive handy smart satisfying",
        "dreadful tedious filthy offensive ridiculous frustrating expensive harmful weak clumsy depressing irritating",
        [
            "Dinner on Friday was {}.|Dinner on Friday was not {}.",
            "her latest album is {}|her latest album isn't {}",
            "These shoes are particularly {}.|These shoes are not particularly {}.",
            "We thought the museum was {}|We didn't think the museum was {}",
            "Our neighbours have often been {}.|Our neighbours have never been {}.",
            "The flat looks {} in daylight|The flat does not look {} in daylight",
            "tomorrow's lecture will be {}|tomorrow's lecture won't be {}",
            "Both of the episodes were {}.|Neither of the episodes was {}.",
            "You could describe the service as {}.|You cannot describe the service as {}.",
            "his speech sounded {} in the end|his speech didnt sound {} in the end",
        ],
    ),
    (
        "praise cherish welcome support approve",
        "condemn fear mock criticize reject",
        [
            "Most customers {} the change.|Most customers don't {} the change.",
            "she did {} the plan|she did not {} the plan",
            "Our readers usually {} such stories.|Our readers never {} such stories.",
        ],
    ),
    (
        "masterpiece treat victory blessing winner",
        "tragedy mistake burden scam catastrophe",
        [
            "Last season turned out a {}.|Last season did not turn out a {}.",
            "this deal is clearly a {}|this deal is clearly not a {}",
        ],
    ),
]
KINDS = ["plain positive", "plain negative", "negated positive", "negated negative"]


def sentences(groups: list[Group]) -> pl.DataFrame:
    """Each template with each of its words: the text, its kind, and whether it is positive."""
    rows = [
        (template.format(word), KINDS[2 * negated + negative], negated == negative)
        for *sides, pairs in groups
        for pair in pairs
        for negated, template in enumerate(pair.split("|"))
        for negative, words in enumerate(sides)
        for word in words.split()
    ]
    return pl.DataFrame(rows, ["text", "kind", "positive"], orient="row")


def accuracies(predictor: Predictor, groups: list[Group]) -> dict[str, float]:
    """Percent of each kind whose true side scores above the other; then of all negations; then with neutral wrong."""
    rows = sentences(groups)
    margins, truth = predictor.margins(rows["text"], None), rows["positive"].to_numpy()
    positive, negative = map(predictor.labels.index, ("positive", "negative"))
    right = (margins[:, positive] > margins[:, negative]) == truth
    answered = margins.argmax(1) == np.where(truth, positive, negative)
    negated = rows["kind"].str.starts_with("negated").to_numpy()
    found = {kind: right[(rows["kind"] == kind).to_numpy()] for kind in KINDS}
    found |= {"all negations": right[negated], "as the answer": answered[negated]}
    return {name: 100 * hits.mean() for name, hits in found.items()}


def scores(rows: list[Row]) -> str:
    lines = []
    for row in rows:
        recipe = fitting.Recipe.from_config(row.config())
        predictor = fitting.fit(recipe, row.splits.train, row.splits.val).predictor
        for name, groups in (("development", DEVELOPMENT), ("final", FINAL)):
            found = accuracies(predictor, groups)
            lines.append([f"{row.data}, {name}", *(f"{figure:.1f}" for figure in found.values())])
    return table(["trained on, sentences", *found], lines, left=1)


if __name__ == "__main__":
    parser = argparse.ArgumentParser("python -m benchmarks.negation", description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="holds a folder for each set")
    root = parser.parse_args().data
    print(scores([Row(root, data, "max_label", "accuracy", None) for data in ("tweeteval", "polarity")]))
