"""An encoder as a specification and a model record it. Nothing heavy is imported until it is used."""

from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

from typocombine.arrays import Array
from typocombine.errors import InputError, require_extra
from typocombine.storage import digest_files
from typocombine.ud.treebank import Treebank

_DEPTH = 2 / 3  # syntax lies in the middle layers, so the top third is never run


class EncoderUnavailableError(InputError):
    """It is neither on disk nor to be downloaded."""


def unavailable(name: str, error: Exception) -> EncoderUnavailableError:
    cause = str(error).strip().partition("\n")[0][:200]
    return EncoderUnavailableError(
        f"the encoder {name} is not a folder, and cannot be had from Hugging Face; check its name and the network "
        f"({cause})"
    )


def folder_revision(folder: Path) -> str:
    return digest_files(sorted(path for path in folder.iterdir() if path.is_file()))


@dataclass(frozen=True)
class Encoder:
    name: str
    """On Hugging Face, or a folder's absolute path."""
    revision: str
    """The commit there, or a hash of the folder's files."""
    width: int
    layers: int
    """That are run. A word is the mean of the upper half of them, over its subwords."""
    cache: Path | None = field(default=None, compare=False)
    """The folder for encoded sentences. A loaded model has none, so that parsing leaves nothing behind."""

    @property
    def signature(self) -> dict[str, str | int]:
        return {"name": self.name, "revision": self.revision, "width": self.width, "layers": self.layers}

    def encode(self, treebank: Treebank, device: str, threads: int = 1) -> Array:
        """[word, width], in half precision."""
        require_extra("encoders", "transformers")
        from typocombine.parsing.encoders.cache import encode_once

        return encode_once(self, treebank, device, threads)


@cache
def find_encoder(name: str, cache_folder: Path | None) -> Encoder:
    """Downloads no more than the encoder's configuration."""
    require_extra("encoders", "transformers")
    from transformers import AutoConfig

    is_folder = Path(name).is_dir()
    try:
        config = AutoConfig.from_pretrained(name)
    except (OSError, ValueError) as error:
        if is_folder:
            raise InputError(
                f"{name} is not an encoder's folder: it has no config.json that transformers reads"
            ) from None
        raise unavailable(name, error) from None
    if is_folder:
        name, revision = str(Path(name).resolve()), folder_revision(Path(name))
    else:
        from huggingface_hub import try_to_load_from_cache

        revision = Path(str(try_to_load_from_cache(name, "config.json"))).parent.name
    return Encoder(name, revision, config.hidden_size, max(round(config.num_hidden_layers * _DEPTH), 1), cache_folder)
