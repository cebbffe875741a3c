"""Raw text, valid trees, confidence, filling and review: `quick` models from a random start, on test files."""

import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl
from scipy.stats import mannwhitneyu
from systems import TARGETS
from timing import cli, heading, measure, row, split_file, spread
from udtools.validator import Validator

import typocombine as tc
from typocombine.arrays import Array
from typocombine.parsing.constraints import Constraints
from typocombine.parsing.model import Model
from typocombine.parsing.tokenizer.tokenizer import Tokenizer
from typocombine.ud.tokens import character_offsets, squeezed, texts, tokens
from typocombine.ud.treebank import ANNOTATION, Treebank, concat

_REVIEWED_COLUMNS = ("head", "deprel", "upos")
_ROUND_SEEDS = (1, 2, 3)
_QUICK = {"effort": "quick", "init": "random"}


def _read(treebanks: Path, name: str, split: str) -> Treebank:
    return tc.read(split_file(treebanks, name, split))


def _multiword_tokens(treebank: Treebank) -> dict[tuple[int, int], tuple[str, ...]]:
    """By where each stands in the text: the token, then its words."""
    found, forms = tokens(treebank), treebank.words["form"].str.to_lowercase().to_list()
    bounds = character_offsets(squeezed(found["form"])).tolist()
    return {
        (bounds[n], bounds[n + 1]): (token.lower(), *forms[first : first + words])
        for n, (token, first, words) in enumerate(found["form", "first", "words"].rows())
        if words > 1
    }


def multiword(treebanks: Path, _: Path) -> None:
    """Neither treebank's train file is needed: the tokenizer learns from the dev file."""
    heading("Treebank", "Unseen multiword tokens", "Split rightly", "Of those with an apostrophe", "False splits")
    for name in ("English-EWT", "Italian-ISDT"):
        train, test = _read(treebanks, name, "dev"), _read(treebanks, name, "test")
        cut = concat([block.treebank for block in Tokenizer.train(train).sentences([" ".join(texts(test))], name)])
        gold, found, seen = (
            _multiword_tokens(test),
            _multiword_tokens(cut),
            set(tokens(train)["form"].str.to_lowercase()),
        )
        unseen = [(words[0], found.get(span) == words) for span, words in gold.items() if words[0] not in seen]
        marked = [is_right for token, is_right in unseen if {"'", "’"} & set(token)]
        right = sum(is_right for _, is_right in unseen)
        row(name, len(unseen), right, f"{sum(marked)} of {len(marked)}", len(found.keys() - gold.keys()))


def _level_3_errors(treebank: Treebank, scratch: Path) -> int:
    tc.write(treebank, scratch / "checked.conllu")
    state = Validator(lang="ud", level=3, output=None, max_store=0).validate_files([str(scratch / "checked.conllu")])
    return sum(found.is_error() and found.level == 3 for found in state.error_tracker)


def _validity(model: Model, test: Treebank, scratch: Path) -> list[object]:
    free = replace(model, parser=replace(model.parser, constraints=Constraints()))
    tc.write(concat([test.without(*ANNOTATION)] * 4), scratch / "words.conllu")
    parses, seconds = {each: each.annotate(test) for each in (free, model)}, {free: [], model: []}
    for each in (free, model) * 3:
        start = time.process_time()
        tc.parse(each, scratch / "words.conllu", output=scratch / "parsed.conllu")
        seconds[each].append(time.process_time() - start)
    errors = [_level_3_errors(trees, scratch) for trees in (test, *parses.values())]
    scores = [tc.score(test, parsed)["LAS"] for parsed in parses.values()]
    return [*errors, *scores, f"{min(seconds[model]) / min(seconds[free]) - 1:+.0%}"]


def _confidences(parsed: Treebank) -> Array:
    return parsed.words["misc"].str.extract(r"Confidence=([\d.]+)").cast(float).to_numpy()


def _is_right(parsed: Treebank, gold: Treebank) -> Array:
    ours, theirs = (trees.words["deprel"].str.split(":").list.first() for trees in (parsed, gold))
    return (parsed.heads == gold.heads) & (ours == theirs).to_numpy()


def _calibration_error(stated: Array, is_right: Array) -> str:
    """Expected calibration error, over ten bins of equal width."""
    return f"{np.abs(np.bincount(np.minimum(stated * 10, 9).astype(int), stated - is_right)).sum() / len(stated):.3f}"


def _confidence(model: Model, test: Treebank) -> list[object]:
    parsed = model.annotate(test, confidence=True)
    stated, is_right = _confidences(parsed), _is_right(parsed, test)
    own = model.parser.complete(model.parser.blanked(test)).chances.clip(0, 1)
    auroc = mannwhitneyu(stated[is_right], stated[~is_right]).statistic / is_right.sum() / (~is_right).sum()
    return [_calibration_error(own, is_right), _calibration_error(stated, is_right), f"{auroc:.3f}"]


def annotation(treebanks: Path, scratch: Path) -> None:
    models = {name: tc.train(name, **_QUICK, treebanks=treebanks) for name in TARGETS}
    tests = {name: _read(treebanks, name, "test") for name in TARGETS}
    heading("From raw text", "Words", "Sentences", "UPOS", "LAS")
    for name, model in models.items():  # on one line, so that layout gives no sentence away
        scores = tc.score(tests[name], model(" ".join(texts(tests[name]))))
        row(name, *(scores[metric] for metric in ("Words", "Sentences", "UPOS", "LAS")))
    heading("Target", "Errors: gold", "Unconstrained", "Constrained", "LAS: unconstrained", "Constrained", "Time")
    for name, model in models.items():
        row(name, *_validity(model, tests[name], scratch))
    heading("Target", "Calibration error: before", "After", "AUROC")
    for name, model in models.items():
        row(name, *_confidence(model, tests[name]))
    heading("LAS", "From words", "`--fill` with gold UPOS", "`--reads words+tags`")
    for name in TARGETS[:1]:
        test, tagged = tests[name], tests[name].without("lemma", "xpos", "feats", "head", "deprel")
        reader = tc.train(name, **_QUICK, reads="words+tags", treebanks=treebanks)
        parses = models[name].annotate(test), models[name].annotate(tagged, fill=True), reader.annotate(tagged)
        row(name, *(tc.score(test, parsed)["LAS"] for parsed in parses))


def _corrupted(gold: Treebank, share: float) -> tuple[Treebank, dict[int, str]]:
    """A copy with one cell changed at random in a share of its words, and the column of each changed word.

    A new label is any other that the treebank uses, and a new head any that leaves the sentence a tree.
    """
    rng, changed = np.random.default_rng(2), {}
    cells = {column: gold.words[column].to_list() for column in _REVIEWED_COLUMNS}
    labels = {column: sorted(set(cells[column]) - {"root"}) for column in ("deprel", "upos")}

    def heads_for(word: int) -> list[int]:
        first = word - gold.ids[word] + 1

        def is_below(other: int) -> bool:
            return other > 0 and (first + other - 1 == word or is_below(cells["head"][first + other - 1]))

        return [other for other in range(1, gold.lengths[gold.sentence_of[word]] + 1) if not is_below(other)]

    for turn, word in enumerate(rng.permutation(np.flatnonzero(gold.heads > 0))[: int(share * gold.size)].tolist()):
        column = _REVIEWED_COLUMNS[turn % len(_REVIEWED_COLUMNS)]
        if options := [option for option in labels.get(column) or heads_for(word) if option != cells[column][word]]:
            cells[column][word], changed[word] = options[rng.integers(len(options))], column
    return gold.with_columns(**{column: pl.Series(values) for column, values in cells.items()}), changed


def review(treebanks: Path, scratch: Path) -> None:
    """Up to 1,000 sentences of a train file, with 2% of the words changed."""
    heading("Treebank", "Words", "In the top 5%: heads", "Relations", "Tags", "CPU seconds")
    for name in ("Hungarian-Szeged", "Irish-IDT"):
        corrupted, changed = _corrupted(_read(treebanks, name, "train").sample(1, sentences=1000), 0.02)
        tc.write(corrupted, path := scratch / "corrupted.conllu")
        listing = scratch / "listed.csv"
        cost = measure(
            cli("review", path, "--top", corrupted.size // 20, "--workers", 1, "--init", "random", "-o", listing)
        )
        is_listed = tc.read(path).words["line"].is_in(pl.read_csv(listing, columns=["line"])["line"].implode())
        found = ([is_listed[word] for word in changed if changed[word] == column] for column in _REVIEWED_COLUMNS)
        row(name, f"{corrupted.size:,}", *(f"{np.mean(each):.0%}" for each in found), round(cost.cpu))


def _trained_on(trees: Treebank, scratch: Path, seed: int) -> Model:
    tc.write(trees, scratch / "trees.conllu")
    return tc.train(scratch / "trees.conllu", **_QUICK, seed=seed)


def annotation_round(treebanks: Path, scratch: Path) -> None:
    """100 Maltese trees, then 200 more. The gold trees stand in for an annotator's corrections."""
    train, test = (_read(treebanks, TARGETS[0], split) for split in ("train", "test"))
    found: dict[str, list[list[float]]] = {}
    for seed in _ROUND_SEEDS:
        order = np.random.default_rng(seed).permutation(len(train))
        first, pool = train.take(order[:100]), train.take(order[100:])
        model = _trained_on(first, scratch, seed)
        parsed = model.annotate(pool, confidence=True)
        doubtful = np.argsort(parsed.metadata("confidence").cast(float).to_numpy(), kind="stable")
        is_wrong = np.bincount(pool.sentence_of, ~_is_right(parsed, pool))
        batches = {"None": doubtful[:0], "The next 200": np.arange(200), "The 200 least confident": doubtful[:200]}
        for name, batch in batches.items():
            grown = _trained_on(concat([first, pool.take(batch)]), scratch, seed) if len(batch) else model
            costs = pool.lengths[batch].sum(), is_wrong[batch].sum()
            scores = tc.score(test, grown.annotate(test))["LAS"], float(_confidence(grown, test)[1])
            found.setdefault(name, []).append([*map(float, costs), *scores])
    heading("Sentences added", "Words", "Arcs to correct", "LAS", "Calibration error")
    for name, seeds in found.items():
        words, corrections, las, error = np.array(seeds).T
        row(name, f"{words.mean():,.0f}", f"{corrections.mean():,.0f}", spread(las.tolist()), f"{error.mean():.3f}")
