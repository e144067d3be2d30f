# Your own files; docs/data.md has the details. Every other data config starts from these keys.
_target_: moodbag.corpus.source.Source

train: null # a file, a folder, a pattern or a list
val: null # by default, made from the training rows
test: null # by default, split off
val_options: null # for that file alone, where it is unlike the training file: {text: body, encoding: cp1252}
test_options: null
test_share: 0.2
train_size: null # train on a stratified sample of this many rows

text: text # a column, or several to join; a field inside objects has a dotted name
query: null # by default the column "query", if there is one
strip: null # a regular expression to remove from texts
label: label # a column, or a list of 0/1 columns
votes: null # columns of vote counts or shares, in place of a label
min_share: 0.0 # the default of task.min_share
label_separator: null # between several labels in a cell
label_lists: null # single, sets or votes; by default as the lists show
label_names: null # for numbered labels
label_map: null # merges or drops labels: {1: negative, 2: negative, 3: null}
extra_labels: null # classes that only validation or test rows have: [neutral]
weight: null # a column of row weights
time: null # a column; later rows are held out
time_format: null # of the day, such as %d/%m/%Y
group: null # a column; rows of one group stay on one side
by: null # a column; the test figures are also given for each of its values
filter: null # rows to keep: {lang: en, stars: ">=2"}

markers: null # labels from the text, as in emoticons.yaml
unmarked: null # the class of posts without a marker; by default they are left out
reposts: null # with markers, a regular expression for posts to leave out

format: null # by default from the suffix
encoding: utf-8
columns: null # the names, for a file without a header
separator: null # between cells; by default a comma, tab, semicolon or |
sheet: null
records: null # in JSON, the list that holds the rows: data.children

root: null # the folder that holds a named set's folder, in place of a download
named: null
