"""The study file: what it may say, and what is wrong with one."""

import re
import tomllib
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Literal, TypeVar

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from typocombine.combine.mixing import STRATEGIES
from typocombine.combine.ranking import RANKERS
from typocombine.errors import InputError, choose, unknown_name
from typocombine.parsing.backends import backend
from typocombine.parsing.config import PRETRAINED, RANDOM
from typocombine.storage import read_text

T = TypeVar("T")
MOST_RUNS = 100_000


def _listed(value: object) -> object:
    return value if isinstance(value, list) else [value]


def _distinct(values: list[T]) -> list[T]:
    return [value for index, value in enumerate(values) if value not in values[:index]]


Some = Annotated[list[T], BeforeValidator(_listed), AfterValidator(_distinct), Field(min_length=1, max_length=2000)]
Count = Annotated[int, Field(ge=1)]


class Design(BaseModel):
    """docs/studies.md explains each key."""

    model_config = ConfigDict(extra="forbid", frozen=True, strict=True)

    targets: Some[str]
    auxiliaries: Annotated[list[str | Some[str]], BeforeValidator(_listed)] = []
    nearest: dict[str, Annotated[int, Field(ge=1, le=1000)]] = {}
    proposed: bool = False
    random_sets: Annotated[int, Field(ge=0, le=1000)] = 0
    ranker: str | None = None
    candidates: Annotated[list[str], BeforeValidator(_listed)] = []
    seeds: Some[Annotated[int, Field(ge=0, lt=2**31)]] = [1]
    target_sizes: Some[Count | Literal["all"]] = ["all"]
    size_unit: Literal["sentences", "words"] = "sentences"
    auxiliary_words: Some[Count | Literal["equal", "all"]] = ["equal"]
    strategies: Some[str] = ["balanced"]
    parsers: Some[str] = ["compact"]
    effort: Literal["quick", "standard", "best"] = "quick"
    passes: Count | None = None
    init: str | None = None
    encoder: str | None = None
    folds: Annotated[int, Field(ge=3, le=100)] | None = None
    merge_everything: bool = True
    same_language: bool = False
    zero_trees: bool = False
    tagger_only: bool = False
    lexicon: str | None = None
    treebanks: str | None = None


def read_design(path: Path) -> Design:
    text = read_text(path)

    def mistake(key: str, cause: object) -> str:
        found = re.search(rf"^[ \t\[]*{re.escape(key)}\b", text, re.M)
        return f"{path}{f', line {text.count(chr(10), 0, found.start()) + 1}' if found else ''}: {cause}"

    try:
        design = Design.model_validate(tomllib.loads(text))
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        hint = "; use straight quotation marks" if re.search("[“”‘’]", text) else ""
        hint += "; write a Windows path with / or in single quotation marks" if "\\" in text else ""
        raise InputError(f"{path} is not valid TOML: {error}{hint}") from None
    except ValidationError as error:
        causes: dict[str, str] = {}
        for problem in error.errors():
            key = str(problem["loc"][0])
            cause = (
                f"{key} is missing"
                if problem["type"] == "missing"
                else f"{key} = {problem['input']!r}: {problem['msg'].lower()}"
            )
            unknown = problem["type"] == "extra_forbidden"
            causes.setdefault(key, mistake(key, unknown_name("key", key, Design.model_fields) if unknown else cause))
        raise InputError("\n".join(causes.values())) from None
    checks: dict[str, Callable[[str], object]] = {
        "strategies": lambda name: choose("strategy", name, STRATEGIES),
        "nearest": lambda name: choose("method", name, RANKERS),
        "parsers": backend,
    }
    for key, check in checks.items():
        try:
            for name in getattr(design, key):
                check(name)
        except InputError as error:
            raise InputError(mistake(key, error)) from None

    def beside(name: str) -> str:
        """A relative path is meant from the study file, where it exists there."""
        is_folder_key = name in (design.treebanks, design.init) and name not in (PRETRAINED, RANDOM)
        looks_like_path = "/" in name or "." in name or is_folder_key
        return str(path.parent / name) if looks_like_path and (path.parent / name).exists() else name

    return design.model_copy(
        update={
            "targets": [beside(name) for name in design.targets],
            "auxiliaries": [beside(a) if isinstance(a, str) else [beside(n) for n in a] for a in design.auxiliaries],
            "candidates": [beside(name) for name in design.candidates],
            "ranker": design.ranker and beside(design.ranker),
            "init": design.init and beside(design.init),
            "encoder": design.encoder and beside(design.encoder),
            "lexicon": design.lexicon and beside(design.lexicon),
            "treebanks": design.treebanks and beside(design.treebanks),
        }
    )
