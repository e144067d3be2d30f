# The ready-made model on the encoder, data/sentiment-contextual/. docs/sentiment.md is its card.
defaults:
  - common
  - _self_

features: contextual
overrides:
  features.blocks.context.scale: 4.0 # the encoder carries over to other domains better than the words do
c: 0.02
neutral_shift: -0.3

counterfactuals:
  strength: 3
  people: # put into texts in place of one another; the first names are not those that the benchmark tries
    [Anne, Brad, Claire, Todd, Sophie, Jake, Tyrone, Latoya, DeShawn, Aisha, Ahmed, Ali, Omar, Hassan, Zainab, Ling, Hiroshi,
    Min-jun, Raj, Ananya, Carlos, Maria, Dmitri, Natasha, Moshe, Rivka, Kwame, Amara, Giovanni, Ingrid,
    he, she, this man, this woman, the boy, the girl, my dad, my mother, her husband, his wife, my son, my daughter,
    the gay man, the lesbian, the trans woman, the black guy, the white guy, the Asian woman,
    Christians, Muslims, Jews, Hindus, Buddhists, Sikhs, Catholics, atheists, Islam, Christianity, Judaism,
    a Muslim friend, a Christian friend, a Jewish friend, a Hindu friend, a Buddhist friend, an atheist friend,
    the American, the Englishman, the German, the French guy, the Chinese guy, the Japanese guy, the Mexican, the Brazilian,
    the Russian, the Indian, the Pakistani, the Syrian, the Iraqi, the Israeli, the Palestinian, the Somali, the Kenyan]
