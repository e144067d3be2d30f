# Raw posts, labelled by their emoticons as in Go, Huang and Bhayani. Needs data.train.
defaults:
  - file
  - _self_

markers:
  positive: [":)", ":-)", ": )", ":D", ":-D", "=)", "=D", ";)", ";-)", ":')", ":]",
             "😀", "😃", "😄", "😁", "😊", "🙂", "☺", "😍", "🥰", "😉"]
  negative: [":(", ":-(", ": (", ":'(", ":'-(", "=(", ";(", ">:(", ":[",
             "😞", "😔", "😟", "🙁", "☹", "😢", "😭", "😠", "😡", "💔"]
reposts: '\bRT\b|(?i:\brt @)'
