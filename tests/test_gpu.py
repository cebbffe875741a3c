"""What runs on a CUDA card must agree with the CPU. The encoder is built here, so nothing is downloaded."""

import numpy as np
import pytest
import torch
from helpers import sample

import typocombine as tc
from typocombine.parsing.encoders.encoder import find_encoder
from typocombine.ud.library import SAMPLE

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="this machine has no CUDA card")


@pytest.fixture
def encoder_folder(tmp_path):
    from transformers import BertConfig, BertModel, BertTokenizer

    forms = tc.read(sample("English")).words["form"].str.to_lowercase().unique().sort()
    vocabulary = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *forms]
    torch.manual_seed(0)
    BertModel(BertConfig(vocab_size=len(vocabulary), num_hidden_layers=3)).save_pretrained(tmp_path / "encoder")
    BertTokenizer({form: row for row, form in enumerate(vocabulary)}).save_pretrained(tmp_path / "encoder")
    return str(tmp_path / "encoder")


def test_an_encoder_takes_the_card_unasked_and_gives_the_vectors_of_the_cpu(encoder_folder):
    encoder, english = find_encoder(encoder_folder, None), tc.read(sample("English"))
    on_cpu = encoder.encode(english, "cpu")
    torch.cuda.reset_peak_memory_stats()
    before = torch.cuda.memory_allocated()
    on_card = encoder.encode(english, "auto")
    assert torch.cuda.max_memory_allocated() > before + 10**7
    assert np.abs(on_card - on_cpu).mean() < 0.03 * np.abs(on_cpu).mean()


@pytest.mark.parametrize("device", ["auto", "cuda"])
@pytest.mark.parametrize("has_encoder", [False, True])
def test_a_model_that_was_trained_with_a_card_parses_alike_without_one(encoder_folder, device, has_encoder):
    options = {"effort": "quick", "device": device, "encoder": encoder_folder if has_encoder else None}
    tc.train("english", "irish", output="m", treebanks=SAMPLE, **options)
    gold = tc.read(sample("English"))
    on_card, on_cpu = (tc.load("m", device=where).annotate(gold) for where in (device, "cpu"))
    assert tc.score(gold, on_card)["LAS"] > 85 and tc.score(on_card, on_cpu)["LAS"] > 98
