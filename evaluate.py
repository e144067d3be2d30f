"""Reproduce a run's figures, or score another file: python evaluate.py run=DIR [data.test=other.csv]"""

from moodbag.commands.evaluate import main

if __name__ == "__main__":
    main(program="python evaluate.py")
