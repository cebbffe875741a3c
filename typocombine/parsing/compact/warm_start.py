"""Starting a network from another's weights, though the two know other features and labels."""

import polars as pl
import torch

from typocombine.parsing.compact.network import Network
from typocombine.parsing.compact.parser import CompactParser


def _named_axes(parser: CompactParser) -> dict[str, tuple[int, list[str]]]:
    """The tensors whose size depends on the data: the axis that does, and what each place on it stands for."""
    tags = {column: labels for column, labels in parser.labels.items() if column != "deprel"}
    axes = {
        "representation.features": (0, parser.vocabulary.to_list()),
        "tag_feedback.weight": (1, [f"{column} {name}" for column, labels in tags.items() for name in labels.names]),
    }
    for column, labels in parser.labels.items():
        head = f"taggers.{column}" if column in tags else "trees.relation"
        axes |= dict.fromkeys((f"{head}.linear.weight", f"{head}.linear.bias"), (0, labels.part_names))
        axes[f"{head}.bias"] = (0, labels.names)
    return axes


def _places(ours: list[str], theirs: list[str]) -> torch.Tensor:
    """[2, shared name]: its place on each side."""
    left, right = (pl.DataFrame({"name": n}, schema={"name": pl.String}).with_row_index() for n in (ours, theirs))
    return torch.tensor(left.join(right, on="name").select("index", "index_right").to_numpy().T.astype(int))


@torch.no_grad()
def warm_start(parser: CompactParser, network: Network, start: CompactParser, member: int) -> None:
    """Copy into one of `parser`'s networks all that `start` has too. The rest keeps its random weights."""
    ours, theirs = network.state_dict(), start.networks[member % len(start.networks)].state_dict()
    our_axes, their_axes = _named_axes(parser), _named_axes(start)
    if network.tag_feedback is not None:
        network.tag_feedback.weight.zero_()  # so that a new tagset does not disturb the upper layers at first
    for name in ours.keys() & theirs.keys():
        weight, known = ours[name], theirs[name].to(network.device)
        if name in our_axes:
            (axis, names), (_, known_names) = our_axes[name], their_axes[name]
            here, there = _places(names, known_names).to(network.device)
            weight.index_copy_(axis, here, known.index_select(axis, there))
        elif name == "representation.sources":
            weight.copy_(known[:1])  # every treebank begins as the earlier target
        elif ".encoder." not in name or parser.encoder == start.encoder:
            weight.copy_(known)
