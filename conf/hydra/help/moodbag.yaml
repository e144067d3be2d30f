app_name: moodbag
header: Train a model and write a run folder. With -m, train one for each combination of values.
footer: --cfg job shows the config that a command would use. --hydra-help lists Hydra's own flags.
template: |-
  ${hydra.help.header}

    model=svm features=synset_lexicon
    data=file data.train=posts.csv data.text=body data.label=mood out=runs/posts
    -m model=nb,maxent,svm features=bow,ngram

  Choose an option with group=option:

  $APP_CONFIG_GROUPS
  Set any of these with key.subkey=value:

  $CONFIG
  ${hydra.help.footer}
