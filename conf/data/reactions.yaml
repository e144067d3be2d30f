# Facebook posts of news pages with their readers' reactions, collected by Max Woolf.
defaults:
  - file
  - _self_

votes: [love, wow, haha, sad, angry]
min_share: 0.1 # with about 120 votes a post, one vote says nothing
time: published

named:
  _target_: moodbag.corpus.named.NamedSet
  folder: reactions
  test: test.csv
  recipe:
    _target_: moodbag.corpus.named.MergePosts
    text: [link_name, status_message]
    votes: {love: num_loves, wow: num_wows, haha: num_hahas, sad: num_sads, angry: num_angrys}
    time: status_published
    since: "2016-02-25"
    longer_than: 20
    train_share: 0.85
  url: https://raw.githubusercontent.com/minimaxir/interactive-facebook-reactions/ae1478bbfd8272e9dc386968f92c8a5565e331af/data
  sha256:
    abcnews_facebook_statuses.csv: "03a8f31855087827efaa83d19b0723de0922fc535010af4a7152b7fe5680e749"
    bbcnews_facebook_statuses.csv: "69f6b68ec9153718ca3881b85f17b64be22b42138f5a0e53296ed9dffca8e9ac"
    bbcworldnews_facebook_statuses.csv: "941ecb380e6d1af6d927b3835ebf1ee8e21e5291b0d7e02998473db09e76cca2"
    cnbc_facebook_statuses.csv: "34c7e41a88dee8503c16c53ce56524a5004646ec395ce7fb4b77822b91d50a7f"
    cnn_facebook_statuses.csv: "2f4d7ed646ebba3bcfc4f9a196dcc732f17d46c444cf710653fb809ab31b4859"
    cnnbrk_facebook_statuses.csv: "ad7850e87c8dc7085ff9372206df309cbf2c307e35433a32dcf330f537389760"
    foxnews_facebook_statuses.csv: "dccf9c43f40e766bddb85a34748fe05f56a84f9339939cb3237f495fc7eb3d04"
    huffingtonpost_facebook_statuses.csv: "5ab45a6f4d3d6dfe87278474f8def06e527ac2465c6bee84aa9984dc7cbbf160"
    msnbc_facebook_statuses.csv: "bdb296d8aa5f58263732a269072562f871e2e0e00fbe685583a10c98e32b64e9"
    npr_facebook_statuses.csv: "5bd9a56d034abed75a70683027fa927fc4a8e3eb6a47342a0d22113e7ab2c2ed"
    nytimes_facebook_statuses.csv: "3f5d9c94d9fb98eea12f16fcc2f5c471d8949678cb0f09d7fce00d03b3cc1d0a"
    theguardian_facebook_statuses.csv: "8aab7da0b4508fc7af367429c497fa64d7edda4c01bceba3608d2d9b0d50c992"
    time_facebook_statuses.csv: "96235ed3f2f29fe5c78ff43cd39bebf429112269cf2184366665b3b022bbf23a"
    usatoday_facebook_statuses.csv: "abac1cc1f78b6e1b6c08b04666757f7cdf16b6a92612bd8ddf7d3239f81fbbf9"
    worldnews_facebook_statuses.csv: "ad7850e87c8dc7085ff9372206df309cbf2c307e35433a32dcf330f537389760"
    yahoonews_facebook_statuses.csv: "b8adadc5190b361bb374c7cb18d64732b122f6943140ad594179f0b9cddb16f7"
