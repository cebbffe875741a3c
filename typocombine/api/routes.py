"""Training sentences for a language with no trees: by delexicalised transfer, and by projection."""

from dataclasses import dataclass, replace
from pathlib import Path

import polars as pl

from typocombine.api.choosing import auxiliaries_of
from typocombine.api.inputs import Name, Names, Treebanks, library_of, listed, require_apart, treebank_of
from typocombine.combine import parallel, projection
from typocombine.combine.corpora import gather, summary
from typocombine.combine.merging import publishable
from typocombine.combine.ranking import rank
from typocombine.combine.transfer import TRANSFER_METHOD, TRANSFER_SOURCES, transfer_mix
from typocombine.errors import InputError
from typocombine.storage import atomic_folder
from typocombine.ud.lines import plain_name
from typocombine.ud.sources import is_conllu
from typocombine.ud.splits import load_splits
from typocombine.ud.treebank import Treebank
from typocombine.ud.writer import write

_PARSED = "parsed.conllu"


def transfer(
    target: Name,
    sources: Names = (),
    *,
    output: Name,
    among: Names = (),
    top: int = TRANSFER_SOURCES,
    effort: str = "standard",
    seed: int = 1,
    overwrite: bool = False,
    treebanks: Treebanks = None,
) -> pl.DataFrame:
    """Parse tagged text that has no trees. Any trees that the target does have are never looked at.

    `output` gets the model `delexicalised/`, its trees for the target in `parsed.conllu`, and the model
    `relexicalised/` that learned from those. The result lists the sources.
    """
    from typocombine.experiments.trial import student_lesson
    from typocombine.parsing.backends import backend
    from typocombine.parsing.model import Model
    from typocombine.parsing.protocol import Lesson, Recipe

    library, recipe = library_of(treebanks), Recipe(effort=effort, seed=seed, reads="tags")
    backend(recipe.parser).require()
    source = library.resolve(target)
    with atomic_folder(Path(output), _PARSED, overwrite) as scratch:
        splits = load_splits(library, source, for_scoring=False)
        splits = replace(splits, train=splits.train.without("head", "deprel", "deps").require_tags())
        chosen = auxiliaries_of(library, sources, source)
        if not chosen:
            chosen = rank(library, source, listed(among), training_data=splits.train, method=TRANSFER_METHOD).best(top)
        tagged, *teachers = gather(library, source, splits, chosen)
        mix = transfer_mix([teacher.treebank for teacher in teachers])
        lesson = Lesson(mix, recipe, mix.target.take([]), label="Training on tags")
        teacher, _ = Model.train(lesson)
        parsed = teacher.annotate(tagged.treebank)
        student, _ = Model.train(replace(student_lesson(lesson, parsed), label="Training on tags and words"))
        teacher.save(scratch / "delexicalised")
        student.save(scratch / "relexicalised")
        with_trees = tagged.treebank.with_columns(head=parsed.words["head"], deprel=parsed.words["deprel"])
        write(publishable({source.name: with_trees}), scratch / _PARSED)
    return summary(teachers)


@dataclass(frozen=True, eq=False)
class Projected:
    treebank: Treebank
    dropped: int
    """Sentences that kept a placeholder from every source."""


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
    if output:
        require_apart(output, path, *originals, *files)
    if library_of(treebanks).skip_invalid:
        raise InputError("--skip-invalid would put parallel files out of step; `treebanks check` lists what to mend")
    target, pairs = (treebank_of(path) if is_conllu(path) else parallel.read_translation(path)).require_text(), []
    for number, name in enumerate(originals):
        source = treebank_of(name, treebanks).require_trees().require_tags().require_universal_relations()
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
