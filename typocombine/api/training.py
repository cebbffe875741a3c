"""Training a model, and the networks that models start from."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Unpack

import polars as pl

from typocombine.api.inputs import Name, Names, Treebanks, library_of, listed
from typocombine.api.models import sentences_in
from typocombine.api.training_options import TrainingOptions, checked_shares, config_of
from typocombine.combine.corpora import AuxiliaryReader, Target, announce_removed
from typocombine.combine.mixing import STRATEGIES
from typocombine.errors import InputError
from typocombine.evaluation.scores import score
from typocombine.experiments.encoder_choice import with_chosen_encoder
from typocombine.experiments.self_training import specify_self_training
from typocombine.parsing.card import card_scores, describe, licence_line
from typocombine.parsing.model import MANIFEST, Model, StoredModel, tokenizer_class
from typocombine.parsing.monitor import Monitor
from typocombine.parsing.pipeline import encode_ahead, execute
from typocombine.parsing.specification import announce, specify
from typocombine.storage import guarded, refuse_existing
from typocombine.ud.catalogue import Metadata
from typocombine.ud.reader import collect
from typocombine.ud.splits import load_splits
from typocombine.ud.tagsets import read_lexicon

log = logging.getLogger(__name__)
_SCORED_WORDS = 4000  # for the card; more would slow a quick training


@guarded
def train(
    target: Name,
    auxiliaries: Names = (),
    *,
    shares: Sequence[float] = (),
    output: Name | None = None,
    seed: int = 1,
    reads: str = "words",
    lexicon: Name | None = None,
    self_training: Name | None = None,
    teacher: Name | None = None,
    licence: str | None = None,
    overwrite: bool = False,
    treebanks: Treebanks = None,
    **options: Unpack[TrainingOptions],
) -> Model:
    """Train on a target's training data. A corpus with tags and no trees gives a tagger.

    `shares` are the auxiliaries' parts of the mix, in their order; by default they are equal.
    `self_training` is more text of the target's language to learn from, once a first model or the saved model
    `teacher` has parsed it.
    """
    library = library_of(treebanks)
    config, stored_teacher = (
        config_of(library, options, seed=seed, reads=reads),
        teacher and StoredModel.at(Path(teacher)),
    )
    if teacher and not self_training:
        raise InputError("--teacher needs text to parse; name it with --self-train")
    if output:
        refuse_existing(Path(output), MANIFEST, overwrite)
    source, others = library.resolve(target), []
    if listed(auxiliaries):
        from typocombine.typology.names import auxiliaries_for  # SciPy is slow to import

        others = auxiliaries_for(library, listed(auxiliaries), source, licence=licence)
    shares = checked_shares(shares, len(others), config)
    own = Target.of(source, load_splits(library, source, for_scoring=False))
    own.require_trainable(needs_trees=reads != "words")
    if not own.train.has("head"):
        log.warning("%s has no trees, so the model will be a tagger alone", source.name)
    borrowed = AuxiliaryReader(library, STRATEGIES[config.strategy].most_words).gather(own, others)
    announce_removed(corpora := [own.corpus, *borrowed])
    listed_words = read_lexicon(Path(lexicon), own.train) if lexicon else None
    config = with_chosen_encoder(config, own, licence)
    parts = [corpus.treebank for corpus in borrowed]
    if self_training:
        text = collect(sentences_in(Path(self_training), library, lambda: tokenizer_class().train(own.train)))
        announce_removed([unseen := own.cleared(Metadata(text.name), text)])
        corpora.append(unseen)
        spec = specify_self_training(own, parts, shares, unseen.treebank, config, listed_words, stored_teacher or None)
    else:
        spec = specify(own, parts, config, shares=shares, lexicon=listed_words)
    if output:  # again, now that the model to start from is known to be an input
        refuse_existing(Path(output), MANIFEST, overwrite)
    announce([spec], 1)
    encode_ahead([spec])
    model = execute(spec, Monitor()).model
    dev = own.dev.sample(0, words=_SCORED_WORDS)
    scores = (
        card_scores(score(dev, model.annotate(dev)), f"{dev.size:,} words of dev data") if dev.has("upos") else None
    )
    earlier = [stored.card for stored in (spec.start and spec.start.model, stored_teacher) if stored]
    model = replace(model, card=(card := describe(source.metadata, corpora, model.signature, scores, earlier)))
    log.info("%s", licence_line(card))
    if output:
        model.save(output, overwrite=overwrite)
    return model


@guarded
def pretrain(
    *, output: Name, scale: float = 1, workers: int | None = None, treebanks: Treebanks = None
) -> pl.DataFrame:
    """Pretrain the networks of `init="ud"` on a UD release, resuming where it stopped, and list their sources.

    `scale` multiplies the words that each network reads.
    """
    from typocombine.parsing.pretrained.building import build

    library = library_of(treebanks)
    config_of(library, {})
    return pl.DataFrame(build(library, Path(output), scale, workers).sources)
