# rich, with the mean of a frozen transformer's token vectors. It needs the extra `encoder` and a download (130 MB),
# to train and to predict.
defaults:
  - rich
  - _self_

# NAME or NAME@REVISION on the Hugging Face hub, or a folder with config.json, tokenizer.json and safetensors weights.
encoder: intfloat/e5-small-v2@ffb93f3bd4047442299a41ebb6fa998a38507c52
layers: auto # or a list; auto is [7,9,11] of 12, and the same shares of another depth
prefix: auto # put before each text; auto is "query: " for the E5 models, which need it, and else nothing
precision: auto # float32 or bfloat16; auto is bfloat16 where the processor has instructions for it
blocks:
  context:
    _target_: moodbag.features.contextual.block.Contextual
    encoder: ${features.encoder}
    layers: ${features.layers}
    prefix: ${features.prefix}
    precision: ${features.precision}
    scale: 2.0
