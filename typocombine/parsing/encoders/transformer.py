"""A vector for each word, from the lower layers of a Hugging Face encoder."""

from collections.abc import Iterator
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
from typocombine.ud.treebank import Treebank

_WINDOW = 510  # subwords, between the marks for the start and the end
_WORD_SUBWORDS = 24  # a longer word keeps its first
_BATCH_SUBWORDS = 1024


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
            network = AutoModel.from_pretrained(encoder.name, num_hidden_layers=encoder.layers, **source)
    except (OSError, ValueError) as error:
        raise unavailable(encoder.name, error) from None
    if None in (tokenizer.cls_token_id, tokenizer.sep_token_id):
        raise InputError(f"{encoder.name} is not an encoder of BERT's kind")
    if runtime.has_fast_bfloat16(device):
        for module in network.modules():
            if isinstance(module, torch.nn.Linear):
                module.bfloat16()
    return tokenizer, network.eval().to(device)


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


def encode_words(encoder: Encoder, treebank: Treebank, device: str, threads: int) -> Iterator[tuple[Array, Array]]:
    """A batch at a time: rows of the treebank's words, and their vectors [word, width]."""
    device = runtime.device_for(device, prefers_gpu=True)
    with runtime.isolated():
        tokenizer, network = load(encoder, device)
    subwords, sizes = _subwords(tokenizer, treebank)
    firsts = _windows(treebank, sizes, min(_WINDOW, network.config.max_position_embeddings - 4))
    words, starts = np.diff(firsts, append=treebank.size), offsets(sizes)[firsts]
    lengths = np.diff(starts, append=len(subwords))
    order = np.argsort(lengths, kind="stable")
    for batch in np.split(order, np.flatnonzero(np.diff(np.cumsum(lengths[order] + 2) // _BATCH_SUBWORDS)) + 1):
        # [window, position]: the start mark, the subwords, the end mark, and padding.
        positions, ends = np.arange(lengths[batch].max() + 2), lengths[batch, None] + 1
        is_subword = (positions > 0) & (positions < ends)
        ids = np.where(positions == ends, tokenizer.sep_token_id, tokenizer.pad_token_id)
        ids[:, 0], ids[is_subword] = tokenizer.cls_token_id, subwords[ranges(starts[batch], lengths[batch])]
        rows = ranges(firsts[batch], words[batch])
        arrays = ids, positions <= ends, is_subword, owners(sizes[rows])
        given, mask, kept, word_of = (torch.as_tensor(array, device=device) for array in arrays)
        in_bfloat16 = torch.autocast("cpu", enabled=runtime.has_fast_bfloat16(device))
        with runtime.isolated(threads), torch.inference_mode(), in_bfloat16:
            layers = network(given, attention_mask=mask, output_hidden_states=True).hidden_states
            mean = torch.stack([layer[kept] for layer in layers[encoder.layers // 2 + 1 :]]).float().mean(dim=0)
            sums = mean.new_zeros(len(rows), encoder.width).index_add_(0, word_of, mean)
        yield rows, sums.cpu().numpy() / sizes[rows, None]
