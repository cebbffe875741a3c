"""The compact parser behind the Parser protocol: training, prediction, and its files."""

import json
import os
import shutil
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Self

import numpy as np
import polars as pl
import torch
from safetensors import SafetensorError
from safetensors.torch import load_file, save_file
from torch import Tensor
from torch.nn import functional

from typocombine import progress
from typocombine.arrays import Array, codes, offsets, strings
from typocombine.evaluation.scores import score
from typocombine.parsing.compact.features import learn_vocabulary, to_bags
from typocombine.parsing.compact.labels import Labels, labels_of
from typocombine.parsing.compact.network import ARC, FREE_HEAD, Network, TreeScores, marginals
from typocombine.parsing.compact.settings import Shape, settings_for
from typocombine.parsing.compact.training import Trainer
from typocombine.parsing.compact.trees import best_trees
from typocombine.parsing.protocol import Checkpoint, Lesson
from typocombine.ud.tagsets import lexicon_of
from typocombine.ud.treebank import Treebank

_CONFIG, _WEIGHTS = "compact.json", "compact.safetensors"
_BATCH_WORDS = 1500
_CURVE_POINTS = 8
_CURVE_WORDS = 1500
_LARGE_MIX_WORDS = 500_000
_TORCH_STATE = threading.RLock()  # the seed is global, so threads of one process must take turns


@contextmanager
def _one_thread() -> Iterator[None]:
    """Matrices this small gain little from threads, and one thread gives one result on any core count."""
    with _TORCH_STATE:
        threads = torch.get_num_threads()
        torch.set_num_threads(1)
        torch.set_flush_denormal(True)
        try:
            yield
        finally:
            torch.set_num_threads(threads)
            torch.set_flush_denormal(False)


def _forms(treebank: Treebank, reads: str) -> pl.Series:
    """To a delexicalised parser, every word is spelled alike."""
    return treebank.words["form"] if "words" in reads else pl.repeat("_", treebank.size, eager=True)


def _mean(tensors: list[Tensor]) -> Tensor:
    return tensors[0] if len(tensors) == 1 else torch.stack(tensors).mean(dim=0)


@dataclass(eq=False)
class CompactParser:
    shape: Shape
    reads: str
    names: dict[str, list[str]]
    """The labels of each column that it predicts."""
    root_relations: list[str]
    sources: int
    vocabulary: pl.Series
    lexicon: pl.DataFrame | None
    networks: list[Network] = field(default_factory=list)

    @cached_property
    def labels(self) -> dict[str, Labels]:
        return {column: Labels(column, names) for column, names in self.names.items()}

    def _add_network(self) -> Network:
        network = Network(self.shape, self.labels, len(self.vocabulary), self.sources, "tags" in self.reads)
        self.networks.append(network.to("cuda" if torch.cuda.is_available() else "cpu"))
        return network

    @classmethod
    def train(cls, lesson: Lesson) -> tuple[Self, list[Checkpoint]]:
        mix, recipe, target = lesson.mix, lesson.recipe, lesson.mix.target
        settings, reads = settings_for(recipe, target.size), recipe.reads
        if settings.members > 1 or mix.treebank.size > _LARGE_MIX_WORDS:
            # oneDNN keeps a kernel for each shape of batch, which saves a small training a tenth of its time, and
            # costs a large one a gigabyte in a fragmented heap. It reads this when the process first uses it.
            os.environ.setdefault("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "0")
        names = labels_of(target, "tags" in reads)
        roots = target.words["deprel"].filter(target.heads == 0).value_counts().sort("count", "deprel")["deprel"]
        lexicon = lesson.lexicon
        if lexicon is not None:
            lexicon = lexicon_of(lexicon.explode("tags").select(pl.col("form").str.to_lowercase(), tag="tags"))
        vocabulary = learn_vocabulary(_forms(mix.treebank, reads), lexicon)
        parser = cls(
            settings.shape, reads, names, roots.tail(1).to_list(), len(mix.auxiliaries) + 1, vocabulary, lexicon
        )
        trainer = Trainer(mix, to_bags(_forms(mix.treebank, reads), vocabulary, lexicon), parser.labels, settings)
        dev = lesson.dev.sample(0, words=_CURVE_WORDS) if lesson.draws_curve and len(lesson.dev) else None

        curve: list[Checkpoint] = []
        report = progress.reporter(lesson.label)
        with _one_thread(), torch.random.fork_rng(devices=[]):
            for member, rng in enumerate(np.random.default_rng(recipe.seed).spawn(settings.members)):
                torch.manual_seed(int(rng.integers(2**63)))
                losses = []
                for share, loss in trainer.teach(parser._add_network(), rng):
                    report((member + share) / settings.members)
                    losses.append(loss)
                    if member == 0 and share * _CURVE_POINTS >= len(curve) + 1:
                        curve.append(Checkpoint(share, float(np.mean(losses)), parser._accuracy(dev) if dev else None))
                        losses = []
        return parser, curve

    def _accuracy(self, dev: Treebank) -> float:
        return score(dev, self._annotate(dev))["LAS" if "deprel" in self.names else next(iter(self.names)).upper()]

    def annotate(self, words: Treebank) -> Treebank:
        with _one_thread():
            return self._annotate(words)

    def _allowed(self, forms: pl.Series, column: str) -> tuple[Array, Array] | None:
        """Each word's row in a table of the labels that the lexicon lets it take. The last row lets any."""
        if self.lexicon is None:
            return None
        listed = self.lexicon.filter(pl.col("form").is_in(forms.str.to_lowercase().implode()))
        pairs = listed.with_row_index("row").explode("tags")
        table = np.zeros((listed.height + 1, len(self.names[column]) + 1), dtype=bool)
        table[pairs["row"].to_numpy(), codes(pairs["tags"], self.names[column])] = True
        table = table[:, :-1]
        return codes(forms.str.to_lowercase(), listed["form"].to_list()), table | ~table.any(axis=1, keepdims=True)

    @torch.inference_mode()
    def _annotate(self, treebank: Treebank) -> Treebank:
        device = self.networks[0].features.device
        bags = to_bags(_forms(treebank, self.reads), self.vocabulary, self.lexicon)
        scale = np.maximum(bags.sizes, 1).astype(np.float32)[:, None] ** -0.5
        rows, starts, scales = (torch.tensor(a, device=device) for a in (bags.rows, offsets(bags.sizes)[:-1], scale))
        types = [functional.embedding_bag(rows, net.features, starts, mode="sum") * scales for net in self.networks]
        allowed = {column: self._allowed(treebank.words["form"], column) for column in self.names if column != "deprel"}
        predicted = {column: np.zeros(treebank.size, dtype=np.int64) for column in (*self.names, "head")}

        # Only sentences of one length share a batch, so that no padding can sway a parse.
        for length in np.unique(treebank.lengths).tolist():
            alike = np.flatnonzero(treebank.lengths == length)
            for batch in np.array_split(alike, min(len(alike), len(alike) * length // _BATCH_WORDS + 1)):
                grid = treebank.offsets[batch] + np.arange(length)[:, None]
                type_of, upos = (torch.as_tensor(a[grid], device=device) for a in (bags.type_of, treebank.tags))
                context = upos, torch.ones(grid.shape, device=device), type_of.new_zeros(len(batch))
                outputs = [net.forward(t[type_of], *context) for net, t in zip(self.networks, types, strict=True)]
                for column, limit in allowed.items():
                    scores = _mean([tags[column].own for tags, _ in outputs]).cpu().numpy()
                    if limit:
                        scores = np.where(limit[1][limit[0][grid.ravel()]], scores, -np.inf)
                    predicted[column][grid.ravel()] = scores.argmax(axis=1)
                if "deprel" in self.names:
                    predicted["head"][grid], predicted["deprel"][grid] = self._decode([t for _, t in outputs if t])

        columns = {column: strings(names, predicted[column]) for column, names in self.names.items()}
        if "deprel" in self.names:
            columns["head"] = pl.Series(predicted["head"])
            # A target of one-word sentences has shown no relation but the root's.
            if self.names["deprel"] == self.root_relations:
                columns["deprel"] = columns["deprel"].set(columns["head"] > 0, "dep")
        return treebank.with_columns(**columns)

    def _decode(self, members: list[TreeScores]) -> tuple[Array, Array]:
        """[position, sentence] HEADs and relations of the trees with the most arcs expected to be right."""
        factors, crosses = _mean([m.factors for m in members]), _mean([m.crosses for m in members]).sigmoid()
        _, sentences, length, _ = factors.shape
        projective = marginals(factors, np.full(sentences, length))[ARC]
        heads = best_trees(projective.lerp_(factors[FREE_HEAD].softmax(dim=-1), crosses).cpu().numpy())
        chosen = torch.as_tensor(heads, device=factors.device)
        scorers = [network.trees for network in self.networks if network.trees]
        relations = _mean([s.relations(m, chosen).own for s, m in zip(scorers, members, strict=True)]).cpu().numpy()
        is_root = (heads == np.arange(length)).T
        fits = is_root.reshape(-1, 1) == np.isin(self.names["deprel"], self.root_relations)
        return np.where(is_root, 0, heads.T + 1), np.where(fits, relations, -np.inf).argmax(axis=1).reshape(length, -1)

    def save(self, folder: Path) -> None:
        config = {
            "shape": asdict(self.shape),
            "members": len(self.networks),
            **{key: getattr(self, key) for key in ("reads", "names", "root_relations", "sources")},
            "vocabulary": self.vocabulary.to_list(),
            "lexicon": None if self.lexicon is None else self.lexicon.to_dict(as_series=False),
        }
        (folder / _CONFIG).write_text(json.dumps(config, ensure_ascii=False), encoding="utf-8")
        weights = torch.nn.ModuleList(self.networks).state_dict()
        try:
            save_file({name: tensor.cpu() for name, tensor in weights.items()}, folder / _WEIGHTS)
        except SafetensorError as error:
            raise OSError(str(error)) from None
        shutil.copymode(folder / _CONFIG, folder / _WEIGHTS)  # safetensors lets only the owner read

    @classmethod
    def load(cls, folder: Path) -> Self:
        config = json.loads((folder / _CONFIG).read_text(encoding="utf-8"))
        members, lexicon = config.pop("members"), config["lexicon"]
        config |= {
            "shape": Shape(**config["shape"]),
            "vocabulary": pl.Series(config["vocabulary"], dtype=pl.String),
            "lexicon": lexicon and pl.DataFrame(lexicon),
        }
        parser = cls(**config)
        with _TORCH_STATE, torch.random.fork_rng(devices=[]):
            networks = torch.nn.ModuleList(parser._add_network() for _ in range(members))
        networks.load_state_dict(load_file(folder / _WEIGHTS))
        return parser
