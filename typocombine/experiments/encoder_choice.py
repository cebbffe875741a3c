"""`--encoder auto`: the best encoder that knows the language and can be had, or none."""

import logging
from dataclasses import replace

import numpy as np

from typocombine.combine.corpora import Target
from typocombine.errors import require_extra
from typocombine.experiments.trial import Trial, perform
from typocombine.parsing.config import AUTOMATIC, TrainingConfig
from typocombine.parsing.encoders.encoder import EncoderUnavailableError, find_encoder
from typocombine.parsing.encoders.table import ENCODERS, MULTILINGUAL, KnownEncoder
from typocombine.parsing.specification import specify
from typocombine.ud.splits import Splits

log = logging.getLogger(__name__)
_TRIAL_WORDS, _TRIAL_DEV_WORDS = 6000, 4000
_LEAST_GAIN = 1.0  # an encoder makes a model large and slow, so it must be worth more than noise


def _trial_gain(target: Target, config: TrainingConfig, name: str) -> float | None:
    """On dev, or on a quarter of the training data, with `quick` models of a sample. None with too few sentences."""
    train, dev = target.train, target.dev
    if not len(dev):
        is_dev = np.arange(len(train)) % 4 == 3
        train, dev = train.filter(~is_dev), train.filter(is_dev)
    if not len(dev):
        return None
    splits = Splits(train.sample(0, words=_TRIAL_WORDS), dev.sample(0, words=_TRIAL_DEV_WORDS), dev.take([]))
    short = replace(config, parser="compact", effort="quick", passes=None, seed=1)
    small = replace(target.with_train(splits.train), dev=splits.dev)
    without, with_it = (
        perform(Trial(specify(small, [], replace(short, encoder=encoder)), splits.test, "Trying the encoder")).dev
        for encoder in (None, name)
    )
    metric = "LAS" if train.has("head") else "UPOS" if train.has("upos") else "XPOS"
    return with_it[metric] - without[metric]


def _reason_for(known: KnownEncoder, target: Target, config: TrainingConfig) -> str | None:
    """Why this encoder should be used; None, after a note, if it should not."""
    from typocombine.parsing import runtime
    from typocombine.parsing.encoders.transformer import load

    metadata = target.source.metadata
    try:
        load(find_encoder(known.name, config.feature_cache), runtime.device_for(config.device, prefers_gpu=True))
    except EncoderUnavailableError as error:
        log.warning("passing over %s: %s", known.name, error)
        return None
    if metadata.lcode in known.languages:
        return f"it was pretrained on {metadata.language}"
    if not target.train.has("upos") and not target.train.has("xpos"):
        return "it knows the most languages, and there is nothing annotated to try it on"
    if (gain := _trial_gain(target, config, known.name)) is not None and gain >= _LEAST_GAIN:
        return f"it gained {gain:.1f} points in a short trial on dev"
    why = "there are too few sentences to try it" if gain is None else f"a short trial on dev gave {gain:+.1f} points"
    log.info("passing over %s: %s", known.name, why)
    return None


def with_chosen_encoder(config: TrainingConfig, target: Target, licence: str | None) -> TrainingConfig:
    if config.encoder != AUTOMATIC:
        return config
    require_extra("encoders", "transformers", "torch")
    metadata = target.source.metadata
    candidates = [known for known in ENCODERS if known.knows(metadata)] if metadata.lcode else [MULTILINGUAL]
    for known in candidates:
        if not known.is_licensed(licence):
            log.info("passing over %s: its licence is %s", known.name, known.licence)
        elif reason := _reason_for(known, target, config):
            log.info("chose the encoder %s (%s), since %s", known.name, known.licence, reason)
            return replace(config, encoder=known.name)
    why = "no other is left" if candidates else f"none knows {metadata.language}, and one that does not does harm"
    log.info("chose no encoder, since %s", why)
    return replace(config, encoder=None)
