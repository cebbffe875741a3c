"""Learning from a model's parses of more text: from one's own first model, or from a teacher (distillation)."""

from collections.abc import Sequence
from statistics import fmean

import polars as pl

from typocombine.combine.corpora import Target
from typocombine.parsing.config import TrainingConfig
from typocombine.parsing.model import StoredModel
from typocombine.parsing.specification import Specification, Teacher, specify
from typocombine.ud.treebank import Treebank, concat


def specify_self_training(
    target: Target,
    auxiliaries: Sequence[Treebank],
    shares: Sequence[float],
    text: Treebank,
    config: TrainingConfig,
    lexicon: pl.DataFrame | None,
    teacher: StoredModel | None,
) -> Specification:
    """A first model's parses are one more auxiliary, with the mean of the others' shares.

    A teacher's are better than the student could make, so they count as the target's own trees, in all columns.
    """
    if teacher is None:
        first = specify(target, auxiliaries, config, shares=shares, lexicon=lexicon)
        shares = [fmean(shares), *shares] if shares else ()
        return specify(target, [text, *auxiliaries], config, shares=shares, lexicon=lexicon, teacher=Teacher(first, 1))
    enlarged = target.with_train(concat([target.train, text]))
    return specify(
        enlarged, auxiliaries, config, shares=shares, lexicon=lexicon, teacher=Teacher(teacher, 0, len(target.train))
    )
