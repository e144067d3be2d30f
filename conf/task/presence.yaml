# Every label that applies: the given ones, or those with enough votes.
_target_: moodbag.corpus.tasks.Task
name: presence
min_votes: 1
min_share: ${oc.select:data.min_share,0.0}
min_total_votes: 1
