# The steps that the feature set asks for under its `text` key, over these defaults.
_target_: moodbag.text.pipeline.TextPipeline
html: ${oc.select:features.text.html,true} # remove tags, decode entities
emoticons: ${oc.select:features.text.emoticons,true} # keep emoticons and emoji as tokens
punctuation: ${oc.select:features.text.punctuation,true} # keep punctuation as tokens
squeeze: ${oc.select:features.text.squeeze,false} # huuuungry becomes huungry
links: ${oc.select:features.text.links,false} # a link becomes URL
mentions: ${oc.select:features.text.mentions,false} # @name becomes PERSON
query: ${oc.select:features.text.query,false} # the row's query becomes QUERY_TERM
smile_classes: ${oc.select:features.text.smile_classes,false} # an emoticon becomes SMILE or FROWN
spelling: ${oc.select:features.text.spelling,false} # correct spelling
stop_words: ${oc.select:features.text.stop_words,false} # remove stop words
stem: ${oc.select:features.text.stem,false} # Porter stems
tags: ${oc.select:features.text.tags,false} # each word with its part of speech
negation_scope: ${oc.select:features.text.negation_scope,false} # mark the words after a negator
negation_flip: ${oc.select:features.text.negation_flip,false} # a negated opinion word counts as its opposite
