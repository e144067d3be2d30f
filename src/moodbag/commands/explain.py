"""`moodbag explain`: the answer for one text, and each word's share of its score."""

import argparse
import json
import re
from dataclasses import asdict

from moodbag.errors import MoodbagError

CONTROL = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]")  # a text's escape codes must not drive the terminal


def main(arguments: list[str]) -> None:
    parser = argparse.ArgumentParser(
        "moodbag explain",
        description="Show each word's share of a text's score. The shares and the bias add up to the score.",
    )
    parser.add_argument(
        "run", metavar="RUN", help="a run's folder, a model file, sentiment or sentiment-contextual"
    )
    parser.add_argument("words", metavar="TEXT", nargs="+", help="after -- if it starts with a hyphen")
    parser.add_argument("--query", "--target", metavar="TEXT", help="what the sentiment is towards")
    parser.add_argument("--label", help="default: each predicted label, or else the nearest miss")
    parser.add_argument("--json", action="store_true", help="an object a label, with unrounded shares")
    options = parser.parse_args(arguments)
    if not (text := " ".join(options.words)).strip():
        raise MoodbagError('The text is empty. Give one, as in: moodbag explain RUN "what a lovely day".')

    from moodbag.io.fields import strip_texts
    from moodbag.io.strings import as_strings, as_texts
    from moodbag.scoring.predictor import Predictor

    predictor = Predictor.load(options.run)
    labels = predictor.labels
    if options.label not in (None, *labels):
        raise MoodbagError(f"--label {options.label} is not a label. Use one of: {', '.join(labels)}.")
    texts = strip_texts(as_texts([text]), predictor.inputs.get("strip"))
    queries = as_strings([options.query], "--query")
    margins = predictor.margins(texts, queries)
    probability = dict(zip(labels, predictor.probabilities(margins)[0].tolist(), strict=True))
    predicted = [label for label, yes in zip(labels, predictor.decide(margins)[0], strict=True) if yes]
    shown = [options.label] if options.label else predicted or [labels[margins.argmax()]]
    for position, label in enumerate(sorted(shown, key=lambda label: -probability[label])):
        explanation = predictor.explain(texts[0], queries[0], label)
        if options.json:
            verdict = {"predicted": label in predicted, "probability": probability[label]}
            print(json.dumps(asdict(explanation) | verdict))
        else:
            heading = f"{label}: {'' if label in predicted else 'not '}predicted, probability {probability[label]:.2f}"
            print(CONTROL.sub(" ", "\n" * bool(position) + f"{heading}\n{explanation}"))
