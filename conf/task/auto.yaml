# presence for rows with several labels or a model that needs it, else max_label.
_target_: moodbag.corpus.tasks.Task
name: null
min_votes: 1
min_share: ${oc.select:data.min_share,0.0}
min_total_votes: 1
