"""Saves tiny Hugging Face models, with real architectures and random weights."""

import tokenizers
import torch
import transformers


def _save_model(directory, model_class, config, preprocessor):
    torch.manual_seed(0)
    model_class(config).save_pretrained(directory)
    preprocessor.save_pretrained(directory)
    return str(directory)


def _train_tokenizer(texts):
    tokenizer = tokenizers.ByteLevelBPETokenizer()
    tokenizer.train_from_iterator(texts, vocab_size=500, show_progress=False)
    return transformers.PreTrainedTokenizerFast(tokenizer_object=tokenizer._tokenizer)


def save_tiny_gpt2(directory, texts):
    config = transformers.GPT2Config(vocab_size=500, n_embd=32, n_layer=2, n_head=2)
    return _save_model(directory, transformers.GPT2Model, config, _train_tokenizer(texts))


def save_tiny_t5(directory, texts):
    config = transformers.T5Config(
        vocab_size=500, d_model=32, d_kv=8, d_ff=32, num_layers=2, num_heads=2
    )
    return _save_model(directory, transformers.T5Model, config, _train_tokenizer(texts))


def save_tiny_wav2vec2(directory):
    sizes = {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 2}
    config = transformers.Wav2Vec2Config(**sizes, intermediate_size=32, conv_dim=[8] * 7)
    return _save_model(
        directory, transformers.Wav2Vec2Model, config, transformers.Wav2Vec2FeatureExtractor()
    )
