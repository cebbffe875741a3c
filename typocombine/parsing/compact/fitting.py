"""From a specification to a trained compact parser."""

from contextlib import nullcontext
from dataclasses import dataclass, replace
from math import ceil

import numpy as np
import polars as pl
import torch

from typocombine.arrays import Array, factorize
from typocombine.combine.mixing import Mix
from typocombine.evaluation.scores import score
from typocombine.parsing import runtime
from typocombine.parsing.compact.features import learn_vocabulary, spellings, to_bags
from typocombine.parsing.compact.labels import labels_of
from typocombine.parsing.compact.network import Network
from typocombine.parsing.compact.parser import CompactParser
from typocombine.parsing.compact.settings import Settings
from typocombine.parsing.compact.tagging import upos_of_labels
from typocombine.parsing.compact.training import Trainer
from typocombine.parsing.compact.warm_start import warm_start
from typocombine.parsing.constraints import Constraints
from typocombine.parsing.encoders.encoder import Encoder
from typocombine.parsing.fingerprints import is_among
from typocombine.parsing.monitor import Monitor
from typocombine.parsing.protocol import CurvePoint
from typocombine.parsing.specification import Specification
from typocombine.ud.tagsets import lexicon_of
from typocombine.ud.treebank import Treebank
from typocombine.workers import map_on_cores, spare_cores

_CURVE_POINTS = 8
_CURVE_WORDS = 1500
_CALIBRATION_WORDS = 5000
_WITHHELD_WORDS, _WITHHELD_SHARE = 1500, 0.2
_WITHHELD_UNTIL = 0.7  # of the updates: the network is nearly as sure as it will be, and has time to learn them
_STANDARDISED_WORDS = 30_000
_LARGE_MIX_WORDS = 500_000
_SECONDS_WORTH_PROCESSES = 15  # each must first import torch


def _distinct_sentences(treebank: Treebank) -> Treebank:
    """A copy of a sentence is no new evidence that its rare words will be met again."""
    texts = treebank.by_sentence(treebank.words["form"]).list.join("\t")
    return treebank.filter(texts.is_first_distinct().to_numpy())


def _untrained(spec: Specification, start: CompactParser | None) -> tuple[CompactParser, Array]:
    """A parser with its labels and its vocabulary but no network yet, and how often each feature is seen."""
    target, reads, lexicon = spec.mix.target, spec.config.reads, spec.lexicon
    if lexicon is not None:
        lexicon = lexicon_of(lexicon.explode("tags").select(pl.col("form").str.to_lowercase(), tag="tags"))
    features = learn_vocabulary(spellings(_distinct_sentences(spec.mix.treebank), reads), lexicon)
    if start and spec.start and spec.start.keeps_vocabulary:
        inherited = pl.DataFrame({"feature": start.vocabulary}).join(
            features, on="feature", how="anti", maintain_order="left"
        )
        features = pl.concat([features, inherited.with_columns(count=pl.lit(1, features["count"].dtype))])
    roots = target.words["deprel"].filter(target.heads == 0).value_counts().sort("count", "deprel")["deprel"]
    parser = CompactParser(
        start.shape if start else spec.settings.shape,
        reads,
        names := labels_of(target, "tags" in reads),
        roots.tail(1).to_list(),
        len(spec.mix.parts),
        features["feature"],
        lexicon,
        spec.encoder,
        spec.config.device,
        Constraints.kept_by(target) if "deprel" in names else Constraints(),
        upos_of_labels(target, names),
    )
    return parser, features["count"].to_numpy()


def _encoded(spec: Specification, encoder: Encoder) -> tuple[Array, tuple[Array, Array]]:
    """The mix's vectors [word, width], and the mean and deviation of those of the target's language.

    An encoder sets languages apart, so each file's vectors are moved to have that mean.
    """
    own = encoder.encode(spec.own_text.sample(0, words=_STANDARDISED_WORDS), spec.config.device).astype(np.float32)
    mix, mean = spec.mix, own.mean(axis=0)
    vectors, (files, names) = (
        encoder.encode(mix.treebank, spec.config.device),
        factorize(mix.treebank.sentences["file"]),
    )
    for number, name in enumerate(names):
        if name not in spec.own_text.sentences["file"]:
            rows = np.flatnonzero(files[mix.treebank.sentence_of] == number)
            vectors[rows] += mean - vectors[rows].mean(axis=0, dtype=np.float32)
    return vectors, (mean, own.std(axis=0) + 1e-3)


def _dev_score(parser: CompactParser, dev: Treebank) -> float | None:
    metric = "LAS" if "deprel" in parser.names else next(iter(parser.names)).upper()
    return score(dev, parser.annotate(dev))[metric] if len(dev) else None


def _calibrate(parser: CompactParser, unseen: Treebank) -> None:
    if len(unseen) and unseen.has("head") and "deprel" in parser.names:
        parser.calibration = parser.complete(parser.blanked(unseen)).fit(unseen)


def _withheld(spec: Specification) -> Array:
    """Where no dev trees can calibrate confidence, some of the target's sentences join the training late."""
    target, teacher = spec.mix.target, spec.teacher
    if spec.dev.has("head") or not target.has("head"):
        return np.zeros(0, dtype=np.int64)
    # A teacher's parses are no gold, and what the starting model has learned is not unseen.
    gold = np.arange(teacher.first_sentence if teacher and teacher.part == 0 else len(target))
    if spec.start and spec.start.model:
        gold = gold[~is_among(target.take(gold), spec.start.model.seen)]
    order = np.random.default_rng(spec.config.seed).permutation(gold)
    return order[np.cumsum(target.lengths[order]) <= min(_WITHHELD_SHARE * target.size, _WITHHELD_WORDS)]


@dataclass(frozen=True, eq=False)
class _Member:
    """The training of one network of an ensemble. It shares no state with the others, so it can run anywhere."""

    number: int
    rng: np.random.Generator
    label: str
    """Under which its progress is reported."""
    untrained: CompactParser
    trainer: Trainer
    start: CompactParser | None
    encoder_moments: tuple[Array, Array] | None
    withheld: Array
    dev: Treebank

    def _add_network(self, parser: CompactParser) -> Network:
        torch.default_generator.manual_seed(int(self.rng.integers(2**63)))
        network = parser.add_network()
        network.representation.features.normal_(std=0.1)
        if self.start:
            warm_start(parser, network, self.start, self.number)
        if (projection := network.representation.encoder) and self.encoder_moments:
            projection.mean, projection.deviation = (
                torch.tensor(moment, device=network.device) for moment in self.encoder_moments
            )
        return network

    def fit(self) -> tuple[CompactParser, list[CurvePoint]]:
        """A parser with this network alone. The first member also calibrates it and draws the curve."""
        parser, monitor, is_first = replace(self.untrained, networks=[]), Monitor(self.label), self.number == 0
        mix, settings = self.trainer.mix, self.trainer.settings
        release = int(_WITHHELD_UNTIL * settings.updates) * is_first
        is_long = settings.members > 1 or mix.treebank.size > _LARGE_MIX_WORDS
        with runtime.isolated(), runtime.without_kernel_cache() if is_long else nullcontext():
            network, losses = self._add_network(parser), []
            network.context.in_bfloat16 = runtime.has_fast_bfloat16(network.device.type)
            for step, loss in enumerate(self.trainer.fit(network, self.rng, self.withheld, release), 1):
                if step == release:
                    _calibrate(parser, mix.target.take(self.withheld))
                monitor.progress(share := step / settings.updates)
                losses.append(loss)
                if is_first and share * _CURVE_POINTS >= len(monitor.curve) + 1:
                    monitor.point(share, float(np.mean(losses)), _dev_score(parser, self.dev))
                    losses = []
            network.context.in_bfloat16 = False
        return parser, monitor.curve


def _processes(spec: Specification) -> int:
    """There may be more than cores: five members keep two cores busy to the end as three and then two."""
    settings: Settings = spec.settings
    members, cores = settings.members, min(spare_cores(), torch.get_num_threads())
    if cores == 1 or settings.seconds < _SECONDS_WORTH_PROCESSES or runtime.device_for(spec.config.device) != "cpu":
        return 1
    rounds = max(members // cores, 1)
    return ceil(members / rounds)


def fit(spec: Specification, monitor: Monitor, *, calibrates: bool) -> CompactParser:
    if spec.self_mixing:
        spec = replace(spec, mix=Mix(spec.mix.target, (spec.mix.target,), spec.self_mixing))
    mix, config = spec.mix, spec.config
    settings: Settings = spec.settings
    start = CompactParser.load(spec.start.folder) if spec.start else None
    parser, feature_counts = _untrained(spec, start)
    bags = to_bags(spellings(mix.treebank, config.reads), parser.vocabulary, parser.lexicon)
    encoded, moments = _encoded(spec, spec.encoder) if spec.encoder else (None, None)
    trainer = Trainer(mix, bags, feature_counts, parser.labels, settings, "tags" in config.reads, encoded)
    withheld = _withheld(spec) if calibrates else np.zeros(0, np.int64)
    dev = spec.dev.sample(0, words=_CURVE_WORDS if monitor.draws_curve else 0)

    rngs = np.random.default_rng(config.seed).spawn(settings.members)
    with monitor.in_parts(settings.members) as labels:
        members = [
            _Member(n, rngs[n], labels[n], parser, trainer, start, moments, withheld, dev)
            for n in range(settings.members)
        ]
        parsers, curves = zip(*map_on_cores(_Member.fit, members, _processes(spec)), strict=True)
    parser.networks = [alone.networks[0] for alone in parsers]
    parser.calibration, monitor.curve = parsers[0].calibration, curves[0]
    _calibrate(parser, spec.dev.sample(0, words=_CALIBRATION_WORDS * calibrates))
    return parser
