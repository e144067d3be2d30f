"""Train a model with this checkout's configs: python train.py model=svm features=synset_lexicon"""

from pathlib import Path

from moodbag.commands.train import main

if __name__ == "__main__":
    main(program="python train.py", conf=Path(__file__).parent / "conf")
