# What the recipes of both ready-made models share.
data: ??? # the folder of the benchmarks' data
nltk: ??? # the folder of NLTK's archives, as nltk.download fetches them
out: null # the folder to write; by default the shipped one
leave_out: null # a source: score on its rows in place of learning them, and save nothing

teacher: null # a ready-made model whose probabilities are learned too
least_rows: 5 # a word or pair in fewer texts is not kept
overrides:
  features.blocks.characters: null # they would learn the letters of names
  features.blocks.categories: null # it sorts words by topic, religion included
  features.blocks.around_query: null
  features.blocks.unspaced_3: null
  features.blocks.unspaced_4: null
  features.text.query: false
  text.smile_classes: true # most emoji are too rare to be learned one by one

# `weight` is the cost of each of a source's rows.
sources:
  tweeteval:
    read: {_target_: scripts.ready_made.sources.labelled_csv, path: "${data}/tweeteval/train.csv"}
    weight: 1.0
  goemotions:
    read:
      _target_: scripts.ready_made.sources.emotions
      path: ${data}/goemotions/train.tsv
      groups: # as its authors group them; their ambiguous emotions are left out
        positive:
          [admiration, amusement, approval, caring, desire, excitement, gratitude, joy, love, optimism, pride, relief]
        negative:
          [anger, annoyance, disappointment, disapproval, disgust, embarrassment, fear, grief, nervousness, remorse,
          sadness]
        neutral: [neutral]
    weight: 1.0
  pros_cons:
    read: {_target_: scripts.ready_made.sources.pros_and_cons, path: "${nltk}/pros_cons.zip"}
    weight: 0.2
  product_reviews:
    read: {_target_: scripts.ready_made.sources.rated_features, path: "${nltk}/product_reviews_2.zip"}
    weight: 2.0

# No near-duplicate of a text in these files is learned. Each has the column of its texts.
excluded:
  tweeteval/val.csv: text
  tweeteval/test.csv: text
  goemotions/dev.tsv: 0
  goemotions/test.tsv: 0
  targets/test.csv: text
  reactions/test.csv: text
  sentiment140/test_emoticon.csv: 5
  sentiment140/testdata.manual.2009.06.14.csv: 5
  app_reviews/reviews.csv: review
  editorials/test.csv: text
excluded_embedded: [polarity, subjectivity]

# Words that get no weight, nor do their plurals: who is spoken of must not move the score.
ignored_words:
  [he, him, his, himself, she, her, herself, man, men, woman, women, boy, girl, guy, gal, lady, ladies, gentleman,
  gentlemen, male, female, dude, bro, sir, madam, mr, mrs, ms, father, mother, dad, mom, mum, daddy, mommy, mama, papa,
  son, daughter, brother, sister, husband, wife, wives, boyfriend, girlfriend, bf, gf, uncle, aunt, nephew, niece,
  grandpa, grandma, grandfather, grandmother, king, queen, prince, princess, actor, actress, waiter, waitress,
  gay, lesbian, straight, bisexual, homosexual, heterosexual, queer, trans, transgender, feminist,
  black, white, brown, asian, latino, latina, hispanic, arab, african, european, immigrant, migrant, refugee, foreigner,
  muslim, islam, islamic, christian, catholic, protestant, jew, jewish, hindu, buddhist, sikh, mormon, atheist,
  church, mosque, synagogue, temple, priest, imam, rabbi,
  american, british, english, irish, french, german, russian, chinese, indian, mexican, polish, turkey, china,
  nigga, jack, mark]
