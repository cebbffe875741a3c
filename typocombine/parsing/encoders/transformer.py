"""A vector for each word, from the lower layers of a Hugging Face encoder."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import torch
from transformers import AutoModel, AutoTokenizer
from transformers.utils import logging as transformers_logging

from typocombine.arrays import Array, offsets, owners, ranges
from typocombine.errors import InputError
from typocombine.parsing import runtime
from typocombine.parsing.compact.features import distinct
from typocombine.parsing.encoders.encoder import Encoder, folder_revision, unavailable
from typocombine.parsing.encoders.quantised import has_fast_int8, quantise
from typocombine.ud.treebank import Treebank

_WINDOW = 510  # subwords, between the marks for the start and the end
_WORD_SUBWORDS = 24  # a longer word keeps its first
_BATCH_SUBWORDS = {"cpu": 320, "gpu": 16_000}  # on a CPU, few enough for a layer's activations to stay in its cache
_CALIBRATION_SHAPE = (4, 32)


@contextmanager
def _quiet() -> Iterator[None]:
    """transformers would report the layers that are left out on purpose."""
    verbosity, had_bars = transformers_logging.get_verbosity(), transformers_logging.is_progress_bar_enabled()
    transformers_logging.set_verbosity_error()
    transformers_logging.disable_progress_bar()
    try:
        yield
    finally:
        transformers_logging.set_verbosity(verbosity)
        if had_bars:
            transformers_logging.enable_progress_bar()


@lru_cache(maxsize=1)
def load(encoder: Encoder, device: str) -> tuple[Any, Any]:
    """Its tokenizer and its network, downloaded on first use."""
    folder = Path(encoder.name)
    if (is_folder := folder.is_absolute()) and not (folder.is_dir() and folder_revision(folder) == encoder.revision):
        raise InputError(f"the encoder in {folder} is missing, or has changed since the model was trained")
    source = {} if is_folder else {"revision": encoder.revision}
    try:
        with _quiet():
            tokenizer = AutoTokenizer.from_pretrained(encoder.name, add_prefix_space=True, **source)
            network = AutoModel.from_pretrained(
                encoder.name, num_hidden_layers=encoder.layers, dtype=torch.float32, **source
            )
    except (OSError, ValueError) as error:
        raise unavailable(encoder.name, error) from None
    if None in (tokenizer.cls_token_id, tokenizer.sep_token_id):
        raise InputError(f"{encoder.name} is not an encoder of BERT's kind")
    network = network.eval().to(device)
    if has_fast_int8(device):
        # Which inputs are huge hardly depends on the text, so any subwords serve, and the same for every language.
        subwords = np.random.default_rng(0).integers(len(tokenizer), size=_CALIBRATION_SHAPE)
        subwords[:, 0], subwords[:, -1] = tokenizer.cls_token_id, tokenizer.sep_token_id
        quantise(network, torch.as_tensor(subwords))
    return tokenizer, network


def _subwords(tokenizer: Any, treebank: Treebank) -> tuple[Array, Array]:
    """All words' subwords end to end, and how many each has. A word that has none, such as U+200B, is unknown."""
    types, type_of = distinct(treebank.words["form"])
    found = tokenizer([[form] for form in types], is_split_into_words=True, add_special_tokens=False, verbose=False)
    pieces = [ids[:_WORD_SUBWORDS] or [tokenizer.unk_token_id] for ids in found["input_ids"]]
    sizes = np.array([len(ids) for ids in pieces])
    return np.concatenate(pieces)[ranges(offsets(sizes)[type_of], sizes[type_of])], sizes[type_of]


def _windows(treebank: Treebank, sizes: Array, window: int) -> Array:
    """The first word of each stretch that is encoded together: a sentence, or one of the equal parts of a long one."""
    starts, sentence_of = offsets(sizes), treebank.sentence_of
    totals = np.diff(starts[treebank.offsets])
    parts = -(-totals // (window - _WORD_SUBWORDS))
    part = (starts[:-1] - starts[treebank.offsets[sentence_of]]) * parts[sentence_of] // totals[sentence_of]
    return np.flatnonzero((treebank.ids == 1) | (np.diff(part, prepend=0) > 0))


def encode_words(
    encoder: Encoder, treebank: Treebank, device: str, threads: int, on_batch: Callable[[int], None]
) -> Array:
    """[word, width]. Each batch is worked out on one thread, and `on_batch` is then told its number of words."""
    device = runtime.device_for(device, prefers_gpu=True)
    with runtime.isolated():
        tokenizer, network = load(encoder, device)
    subwords, sizes = _subwords(tokenizer, treebank)
    firsts = _windows(treebank, sizes, min(_WINDOW, network.config.max_position_embeddings - 4))
    words, starts = np.diff(firsts, append=treebank.size), offsets(sizes)[firsts]
    lengths, vectors = np.diff(starts, append=len(subwords)), np.empty((treebank.size, encoder.width), np.float16)

    @torch.inference_mode()
    def encode_batch(batch: Array) -> None:
        # [window, position]: the start mark, the subwords, the end mark, and padding.
        positions, ends = np.arange(lengths[batch].max() + 2), lengths[batch, None] + 1
        is_subword = (positions > 0) & (positions < ends)
        ids = np.where(positions == ends, tokenizer.sep_token_id, tokenizer.pad_token_id)
        ids[:, 0], ids[is_subword] = tokenizer.cls_token_id, subwords[ranges(starts[batch], lengths[batch])]
        rows = ranges(firsts[batch], words[batch])
        arrays = ids, positions <= ends, is_subword, owners(sizes[rows])
        given, mask, kept, word_of = (torch.as_tensor(array, device=device) for array in arrays)
        layers = network(given, attention_mask=mask, output_hidden_states=True).hidden_states
        mean = torch.stack([layer[kept] for layer in layers[encoder.layers // 2 + 1 :]]).mean(dim=0)
        sums = mean.new_zeros(len(rows), encoder.width).index_add_(0, word_of, mean)
        vectors[rows] = sums.cpu().numpy() / sizes[rows, None]
        on_batch(len(rows))

    order, most = np.argsort(lengths, kind="stable"), _BATCH_SUBWORDS["cpu" if device == "cpu" else "gpu"]
    batches = np.split(order, np.flatnonzero(np.diff(np.cumsum(lengths[order] + 2) // most)) + 1)
    with runtime.isolated():
        runtime.for_each(encode_batch, batches, threads if device == "cpu" else 1)
    return vectors
