"""The weights that a training starts from: random, pretrained on UD, or a saved model's."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from typocombine.combine.corpora import Target
from typocombine.errors import InputError
from typocombine.parsing.compact.settings import SHAPES
from typocombine.parsing.config import PRETRAINED, RANDOM
from typocombine.parsing.fingerprints import word_fingerprints
from typocombine.parsing.model import StoredModel
from typocombine.parsing.pretrained.index import current_index
from typocombine.ud.treebank import Treebank


@dataclass(frozen=True, eq=False)
class Start:
    name: str
    digest: str
    model: StoredModel | None = None
    """None for a pretrained network, which each machine finds in its own installation."""

    @property
    def folder(self) -> Path:
        return self.model.folder if self.model else current_index().network_folder(self.name, self.digest)

    @property
    def keeps_vocabulary(self) -> bool:
        """A saved model's words are worth remembering; most of a pretrained network's are of other languages."""
        return self.model is not None

    @property
    def signature(self) -> dict[str, str]:
        return {"name": self.name, "weights": self.digest}

    def require_unseen(self, held_out: Treebank) -> None:
        if self.model and (seen := int(np.isin(word_fingerprints(held_out), self.model.seen).sum())):
            raise InputError(
                f"{self.model.folder} has learned from {seen:,} of the sentences that it would be judged on; "
                "give the target a test file of new sentences, or start from ud"
            )


def start_for(init: str, settings: Any, target: Target) -> Start | None:
    """None is a random start."""
    if init == RANDOM:
        return None
    if init == PRETRAINED:
        index = current_index()
        share = index.share_for(target.source.metadata, target.whole)
        size = next(name for name, shape in SHAPES.items() if shape == settings.shape)
        return None if share is None else Start(name := f"{size}-{share}", index.networks[name])
    if not Path(init).exists():
        raise InputError(f"--init takes {PRETRAINED}, {RANDOM} or a model's folder, and there is no {init}")
    stored = StoredModel.at(Path(init))
    if stored.signature["recipe"]["parser"] != "compact":
        raise InputError(f"{init} is a model of Stanza's; only a compact model can be continued")
    return Start("model", stored.signature["files"], stored)
