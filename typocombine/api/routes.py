"""Training sentences for a language with no trees: by delexicalised transfer, and by projection."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Unpack

import polars as pl

from typocombine.api.inputs import Name, Names, Treebanks, library_of, listed
from typocombine.api.models import sentences_in
from typocombine.api.training_options import TrainingOptions, config_of
from typocombine.combine import parallel, projection
from typocombine.combine.corpora import AuxiliaryReader, Target, announce_removed, summary
from typocombine.combine.merging import publishable, valid_part
from typocombine.combine.mixing import STRATEGIES
from typocombine.errors import InputError
from typocombine.experiments.encoder_choice import with_chosen_encoder
from typocombine.experiments.transfer import TRANSFER_SOURCES, nearest_sources, specify_transfer, without_trees
from typocombine.parsing.card import describe
from typocombine.parsing.model import tokenizer_class
from typocombine.parsing.monitor import Monitor
from typocombine.parsing.pipeline import encode_ahead, execute
from typocombine.parsing.specification import announce
from typocombine.storage import atomic_folder, guarded
from typocombine.typology.names import auxiliaries_for
from typocombine.ud import notes
from typocombine.ud.finished import is_finished
from typocombine.ud.library import Library
from typocombine.ud.lines import plain_name
from typocombine.ud.reader import collect, stream
from typocombine.ud.sources import Source, is_conllu
from typocombine.ud.splits import Splits, load_splits
from typocombine.ud.treebank import ANNOTATION, Treebank
from typocombine.ud.writer import write

_PARSED = "parsed.conllu"


def _target_text(library: Library, source: Source, has_encoder: bool) -> Target:
    """With an encoder, the text needs no tags, and need not be CoNLL-U."""
    path = source.files[source.main_split][0]
    if has_encoder and source.local and not is_conllu(path):
        # No treebank shows how this language is cut, so the English sample teaches what most have in common.
        sample = Library.sample()
        tokenizer = tokenizer_class().train(sample.read(sample.resolve("english")))
        text = collect(sentences_in(path, library, lambda: tokenizer))
        return Target.of(source, Splits(text, text.take([]), text.take([])))
    target = Target.of(source, load_splits(library, source, for_scoring=False, needs="tags"))
    if target.train.has("upos") or not has_encoder:
        target.train.require_tags()
    return target


@guarded
def transfer(
    target: Name,
    sources: Names = (),
    *,
    output: Name,
    among: Names = (),
    top: int = TRANSFER_SOURCES,
    seed: int = 1,
    licence: str | None = None,
    overwrite: bool = False,
    treebanks: Treebanks = None,
    **options: Unpack[TrainingOptions],
) -> pl.DataFrame:
    """Parse text that has no trees: tagged text or, with an encoder, any. Its own trees are never looked at.

    `output` gets the model `delexicalised/`, which learned from the sources alone, its trees for the target in
    `parsed.conllu`, and the model `relexicalised/` that learned from those. The result lists the sources.
    """
    library = library_of(treebanks)
    config, source = config_of(library, options, seed=seed), library.resolve(target)
    chosen = auxiliaries_for(library, listed(sources), source, licence=licence)
    with atomic_folder(Path(output), _PARSED, overwrite) as scratch:
        own = without_trees(_target_text(library, source, bool(config.encoder)))
        own = own.with_train(valid_part(own.train, skip_invalid=library.skip_invalid))  # before the training
        config = with_chosen_encoder(
            config, replace(own.with_train(own.train.without(*ANNOTATION)), dev=own.dev.take([])), licence
        )
        if not config.encoder:
            own.train.require_tags()
        chosen = chosen or nearest_sources(library, own, listed(among), top, licence)
        corpora = AuxiliaryReader(library, STRATEGIES["balanced"].most_words).gather(own, chosen)
        announce_removed([own.corpus, *corpora])
        _, spec = specify_transfer(own, [corpus.treebank for corpus in corpora], config)
        announce([spec], 1)
        encode_ahead([spec])
        trained = execute(spec, Monitor())
        assert trained.teacher and trained.pseudo_labelled
        teacher = replace(trained.teacher, tokenizer=trained.model.tokenizer)
        earlier = [spec.start.model.card] if spec.start and spec.start.model else []
        for name, model, used in (
            ("delexicalised", teacher, corpora),
            ("relexicalised", trained.model, [own.corpus, *corpora]),
        ):
            replace(model, card=describe(source.metadata, used, model.signature, earlier=earlier)).save(scratch / name)
        parsed = own.train.with_columns(*map(pl.lit, trained.pseudo_labelled.words.select("upos", "head", "deprel")))
        write(publishable({source.name: parsed}), scratch / _PARSED)
    return summary(corpora)


@dataclass(frozen=True, eq=False)
class Projected:
    treebank: Treebank
    dropped: int
    """Sentences for which every source was unfinished, or kept a placeholder."""


@guarded
def project(
    translation: Name,
    sources: Names,
    *,
    alignments: Names = (),
    output: Name | None = None,
    treebanks: Treebanks = None,
) -> Projected:
    """Carry trees from parsed or gold `sources` onto their translation, sentence by sentence.

    `alignments` are Pharaoh-format files, one for each source. Without them, eflomal aligns the words.
    """
    path, originals, files = Path(translation), listed(sources), listed(alignments)
    if not originals or (files and len(files) != len(originals)):
        raise InputError("give at least one source, and either no alignments or one file for each source")
    if (library := library_of(treebanks)).skip_invalid:
        raise InputError("--skip-invalid would put parallel files out of step; `treebanks check` lists what to mend")
    target = collect(stream(path, words_only=True)) if is_conllu(path) else parallel.read_translation(path)
    target, pairs = valid_part(target.require_text().without(*ANNOTATION)), []
    for number, name in enumerate(originals):
        source = collect(library.in_v2(Path(name)))
        is_done = is_finished(source)
        source.filter(is_done | ~is_done.any()).require_trees().require_tags().require_universal_relations()
        notes.unfinished(source.name, int(is_done.sum()), int((~is_done).sum()), "trees")
        parallel.require_parallel(source, target)
        links = (
            parallel.read_alignments(Path(files[number]), source, target)
            if files
            else parallel.align_with_eflomal(source, target)
        )
        pairs.append((source, links))
    projected = publishable({plain_name(path).stem: projection.project(target, pairs)})
    if output:
        write(projected, output)
    return Projected(projected, len(target) - len(projected))
