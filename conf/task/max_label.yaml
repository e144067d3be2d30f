# One label a text: the given one, or the most voted.
_target_: moodbag.corpus.tasks.Task
name: max_label
min_votes: 1
min_share: ${oc.select:data.min_share,0.0}
min_total_votes: 1
