"""The compact parser behind the Parser protocol, and its files."""

import json
import re
import shutil
from dataclasses import asdict, dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Self

import polars as pl
import torch
from safetensors import SafetensorError
from safetensors.torch import load_file, save_file
from torch import Tensor
from torch.nn import functional

from typocombine.arrays import Array
from typocombine.errors import InputError
from typocombine.parsing import runtime
from typocombine.parsing.compact.doubts import doubts
from typocombine.parsing.compact.labels import Labels
from typocombine.parsing.compact.network import Network
from typocombine.parsing.compact.prediction import predict
from typocombine.parsing.compact.settings import Shape
from typocombine.parsing.confidence import Evidence
from typocombine.parsing.constraints import Constraints, Tables
from typocombine.parsing.encoders.encoder import Encoder
from typocombine.ud.inventory import TAGS
from typocombine.ud.treebank import ANNOTATION, Treebank
from typocombine.workers import cores

_CONFIG, _WEIGHTS = "compact.json", "compact.safetensors"


def _from_format_2(weights: dict[str, Tensor], members: int, embedding: int) -> dict[str, Tensor]:
    """Its networks are not yet split into parts, and have no row for a word whose tag is not given."""
    renamed = {}
    for name, weight in weights.items():
        name = re.sub(r"^(\d+)\.(?=features|sources|given_tags)", r"\1.representation.", name)
        renamed[re.sub(r"^(\d+)\.(?=lstms)", r"\1.context.", name)] = weight
    for name in (f"{member}.representation.given_tags.weight" for member in range(members)):
        renamed[name] = functional.pad(renamed.get(name, torch.zeros(len(TAGS), embedding)), (0, 0, 1, 0))
    return renamed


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
    encoder: Encoder | None = None
    device: str = "auto"
    constraints: Constraints = field(default_factory=Constraints)
    upos_of: dict[str, list[list[str]]] = field(default_factory=dict)
    """For each label of XPOS and of FEATS, the UPOS tags that it goes with."""
    calibration: tuple[float, ...] | None = None
    networks: list[Network] = field(default_factory=list)

    @cached_property
    def labels(self) -> dict[str, Labels]:
        return {column: Labels(column, names) for column, names in self.names.items()}

    def add_network(self) -> Network:
        encoder_width = self.encoder.width if self.encoder else 0
        network = Network(self.shape, self.labels, len(self.vocabulary), self.sources, encoder_width)
        self.networks.append(network.to(runtime.device_for(self.device)))
        return network

    @cached_property
    def rules(self) -> Tables:
        return self.constraints.tables(self.names["deprel"])

    def _encoded(self, words: Treebank) -> Array | None:
        return self.encoder.encode(words, self.device, cores()) if self.encoder else None

    def complete(self, given: Treebank) -> Evidence:
        encoded = self._encoded(given)
        with runtime.isolated() as threads:
            return predict(self, given, encoded, threads)

    def blanked(self, words: Treebank) -> Treebank:
        """Without the annotation that it predicts."""
        return words.without(*(column for column in ANNOTATION if column != "upos" or "tags" not in self.reads))

    def annotate(self, words: Treebank) -> Treebank:
        return self.complete(self.blanked(words)).parsed

    def confidence(self, evidence: Evidence) -> Array:
        if "deprel" not in self.names:
            raise InputError("--confidence is about heads and relations, and this model is a tagger alone")
        if self.calibration is None:
            raise InputError(
                "this model's confidence is not calibrated: it is of an older format, "
                "or had too few gold trees; train it again"
            )
        return evidence.calibrated(self.calibration)

    def doubts(self, gold: Treebank) -> pl.DataFrame:
        encoded = self._encoded(gold)
        with runtime.isolated():
            return doubts(self, gold, encoded)

    def save(self, folder: Path) -> None:
        config = {
            "shape": asdict(self.shape),
            "members": len(self.networks),
            **{
                key: getattr(self, key)
                for key in ("reads", "names", "root_relations", "sources", "upos_of", "calibration")
            },
            "constraints": asdict(self.constraints),
            "vocabulary": self.vocabulary.to_list(),
            "lexicon": None if self.lexicon is None else self.lexicon.to_dict(as_series=False),
            "encoder": self.encoder and self.encoder.signature,
        }
        (folder / _CONFIG).write_text(json.dumps(config, ensure_ascii=False), encoding="utf-8")
        weights = torch.nn.ModuleList(self.networks).state_dict()
        try:
            save_file({name: tensor.cpu() for name, tensor in weights.items()}, folder / _WEIGHTS)
        except SafetensorError as error:
            raise OSError(str(error)) from None
        shutil.copymode(folder / _CONFIG, folder / _WEIGHTS)  # safetensors lets only the owner read

    @classmethod
    def load(cls, folder: Path, device: str = "auto") -> Self:
        config, weights = json.loads((folder / _CONFIG).read_text(encoding="utf-8")), load_file(folder / _WEIGHTS)
        members, lexicon, encoder = config.pop("members"), config["lexicon"], config.get("encoder")
        config |= {
            "shape": Shape(**config["shape"]),
            "vocabulary": pl.Series(config["vocabulary"], dtype=pl.String),
            "lexicon": lexicon and pl.DataFrame(lexicon),
            "encoder": encoder and Encoder(**encoder),
            "constraints": Constraints(**config.get("constraints", {})),  # format 2 has none
        }
        parser = cls(**config, device=device)
        with runtime.isolated():
            networks = torch.nn.ModuleList(parser.add_network() for _ in range(members))
        if "0.features" in weights:
            weights = _from_format_2(weights, members, parser.shape.embedding)
        networks.load_state_dict(weights)
        return parser
