# The most accurate set that needs no download. Set a block to null to leave it out.
defaults:
  - ngram
  - _self_

text:
  query: true
  negation_flip: true
many_rows: 10000
liwc: null # your .dic file; by default Empath's categories stand in
blocks:
  negated:
    _target_: moodbag.features.words.context.Negated
  around_query:
    _target_: moodbag.features.words.context.AroundQuery
  unspaced_3:
    _target_: moodbag.features.words.unspaced.Unspaced
    length: 3
  unspaced_4:
    _target_: moodbag.features.words.unspaced.Unspaced
    length: 4
  characters:
    _target_: moodbag.features.words.characters.Characters
    shortest: 3
    longest: 5
    scale: 2.0
  opinion:
    _target_: moodbag.features.nested.Categories
    resources:
      ratings:
        _target_: moodbag.features.resources.keywords.Ratings
      words:
        _target_: moodbag.features.resources.keywords.Opinion
      faces:
        _target_: moodbag.features.resources.keywords.Faces
  categories:
    _target_: moodbag.features.nested.Categories
    scale: 0.3
    resources:
      liwc:
        _target_: moodbag.features.resources.lexicons.Liwc
        path: ${features.liwc}
