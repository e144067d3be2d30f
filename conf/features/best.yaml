# rich, with pretrained token vectors. Training downloads them once (500 MB); the saved model needs no download.
defaults:
  - rich
  - _self_

# NAME or NAME@REVISION on the Hugging Face hub, or a folder with tokenizer.json and safetensors weights.
vectors: FacebookAI/roberta-base@e2da8e2f811d1448a5b465c236feacd80ffbac7b
blocks:
  vectors:
    _target_: moodbag.features.vectors.pieces.Vectors
    model: ${features.vectors}
    dimensions: 128
    scale: 1.0
