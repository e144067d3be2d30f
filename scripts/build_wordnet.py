"""Write data/wordnet/forms.parquet and data/wordlists/rare_words.txt from NLTK's wordnet.zip.

python scripts/build_wordnet.py path/to/wordnet.zip
"""

import argparse
import textwrap
from pathlib import Path

from symspellpy import SymSpell, Verbosity

from moodbag.features.resources.wordnet_forms import read_forms
from moodbag.text.spelling import CORRECTABLE, dictionary_path

DATA = Path(__file__).parent.parent / "data"


def main() -> None:
    parser = argparse.ArgumentParser(description="Build the tables that moodbag derives from WordNet.")
    parser.add_argument("archive", type=Path, help="wordnet.zip from NLTK's data collection")
    forms = read_forms(parser.parse_args().archive)
    forms.table().write_parquet(DATA / "wordnet/forms.parquet", compression_level=19)

    speller = SymSpell(max_dictionary_edit_distance=1)
    speller.load_dictionary(dictionary_path(), term_index=0, count_index=1)
    rare = [
        form
        for form in sorted(forms.sure)
        if CORRECTABLE.fullmatch(form) and form not in speller.words and speller.lookup(form, Verbosity.TOP)
    ]
    header = "# Derived from WordNet 3.0 (see ../wordnet/LICENSE) by scripts/build_wordnet.py.\n"
    (DATA / "wordlists/rare_words.txt").write_text(header + textwrap.fill(" ".join(rare), 110) + "\n")


if __name__ == "__main__":
    main()
