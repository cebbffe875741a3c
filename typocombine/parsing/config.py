"""What a user can ask of a training."""

from dataclasses import dataclass
from pathlib import Path

from typocombine.combine.mixing import STRATEGIES
from typocombine.errors import InputError, unknown_name

EFFORTS = ("quick", "standard", "best")
INPUTS = ("words", "tags", "words+tags")
DEVICES = ("auto", "cpu", "cuda", "mps")
PRETRAINED, RANDOM = "ud", "random"
AUTOMATIC = "auto"


@dataclass(frozen=True)
class TrainingConfig:
    """The training options of every command. `specify` resolves them against the data."""

    parser: str = "compact"
    effort: str = "standard"
    seed: int = 1
    passes: int | None = None
    """Passes over the target, in place of the number that the effort and the target's size give."""
    strategy: str = "balanced"
    init: str | None = None
    """`ud`, `random` or a model's folder. None is `ud` for the parser that has a pretrained network."""
    encoder: str | None = None
    """A Hugging Face name, a folder, or `auto`."""
    reads: str = "words"
    """What the parser is given: `words`, the input's UPOS `tags` alone (delexicalised), or `words+tags`."""
    device: str = "auto"
    feature_cache: Path | None = None
    """The folder in which an encoder's vectors are kept."""

    def __post_init__(self) -> None:
        for kind, name, valid in (
            ("effort", self.effort, EFFORTS),
            ("strategy", self.strategy, STRATEGIES),
            ("input", self.reads, INPUTS),
            ("device", self.device, DEVICES),
        ):
            if name not in valid:
                raise unknown_name(kind, name, valid)
        if not 0 <= self.seed < 2**31:
            raise InputError(f"a seed lies between 0 and {2**31 - 1}")
        if self.passes is not None and self.passes < 1:
            raise InputError("passes must be at least 1")
