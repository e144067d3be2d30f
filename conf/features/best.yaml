# rich, with pretrained token vectors. Training downloads them once (500 MB); the saved model needs no download.
defaults:
  - rich
  - _self_

vectors: FacebookAI/roberta-base # on the Hugging Face hub, or a folder with tokenizer.json and model.safetensors
blocks:
  vectors:
    _target_: moodbag.features.vectors.pieces.Vectors
    model: ${features.vectors}
    dimensions: 128
    scale: 1.0
