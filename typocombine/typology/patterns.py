"""MarsaGram-style patterns, counted from rules by sparse products. docs/methods.md defines them."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from typocombine.arrays import Array, offsets, ranges
from typocombine.typology.rules import Rules, concat_rules
from typocombine.ud.inventory import TAGS

KINDS = ("precede", "require", "exclude", "unicity", "precedes", "follows")


@dataclass(frozen=True)
class Pattern:
    """Spelled out, as opposed to packed in an integer key. `second` is empty where a kind has one member."""

    kind: str
    head: str
    first: str
    second: str = ""

    def __str__(self) -> str:
        if self.kind in ("precedes", "follows"):
            return f"{self.first.replace('-', '_', 1)}_{self.kind}_{self.head}"
        return "_".join(filter(None, (self.head, self.kind, self.first, self.second)))

    @property
    def opposite(self) -> "Pattern | None":
        """The same members in the other order."""
        if self.kind == "precede":
            return Pattern(self.kind, self.head, self.second, self.first)
        other = {"precedes": "follows", "follows": "precedes"}.get(self.kind)
        return Pattern(other, self.head, self.first) if other else None


@dataclass(frozen=True)
class Counts:
    """A matrix of profiles by patterns, and each column's key."""

    matrix: sparse.csr_array
    keys: Array


def _compact(keys: Array) -> tuple[Array, Array]:
    """np.unique with its inverse, by a table where the keys are dense enough to spare the sort."""
    if not len(keys) or keys.max() > 50 * len(keys):
        return np.unique(keys, return_inverse=True)
    seen = np.zeros(keys.max() + 1, dtype=bool)
    seen[keys] = True
    unique = np.flatnonzero(seen)
    position = np.empty(len(seen), dtype=np.int32)
    position[unique] = np.arange(len(unique))
    return unique, position[keys]


def _later_pairs(group_ends: Array) -> tuple[Array, Array]:
    """Every (i, j) with i < j < group_ends[i]."""
    items = np.arange(len(group_ends))
    later = group_ends - items - 1
    return np.repeat(items, later), ranges(items + 1, later)


class PatternCounter:
    """Knows which patterns each rule holds, so that counting them for any profiles is one product."""

    def __init__(self, rules: Rules) -> None:
        self.rules = rules
        self._shape = (len(KINDS), len(TAGS), len(rules.symbols), len(rules.symbols))
        # An item is a symbol under a head's UPOS. Each member of each rule is one.
        self._items = rules.heads[rules.rule_of] * len(rules.symbols) + rules.members

    def pattern(self, key: int) -> Pattern:
        symbols = self.rules.symbols
        rest, second = divmod(int(key), len(symbols))
        rest, first = divmod(rest, len(symbols))
        kind, head = divmod(rest, len(TAGS))
        return Pattern(
            KINDS[kind], TAGS[head], symbols[first], symbols[second] if kind < KINDS.index("unicity") else ""
        )

    def _keys(self, kind: str, items: Array, second: Array | int = 0) -> Array:
        symbols = len(self.rules.symbols)
        return np.asarray((KINDS.index(kind) * len(TAGS) * symbols + items) * symbols + second)

    def _held(self, members: Array, keys: Array) -> Counts:
        """Rules by patterns, given the ascending members at which each pattern is found."""
        unique, columns = _compact(keys)
        rows = offsets(np.bincount(members, minlength=len(self.rules.members)))[self.rules.offsets]
        held = (np.ones(len(keys), dtype=np.int64), columns, rows)
        return Counts(sparse.csr_array(held, shape=(len(self.rules), len(unique))), unique)

    @cached_property
    def _pairs(self) -> tuple[Array, Array, Array, Array]:
        """The two members of every pair within a rule; whether each member is its symbol's first, and its last."""
        members = self.rules.members.astype(np.int32)
        left, right = _later_pairs(self.rules.offsets[1:][self.rules.rule_of])
        alike = np.flatnonzero(members[left] == members[right])
        first, last = np.ones((2, len(members)), dtype=bool)
        first[right[alike]] = last[left[alike]] = False
        right[alike] = left[alike]  # marks a pair of one symbol, which is in no pattern
        return left, right, first, last

    @cached_property
    def _precede(self) -> Counts:
        # Some A stands before some B just when the first A stands before the last B.
        left, right, first, last = self._pairs
        once = first[left] & last[right] & (left != right)
        left, right = left[once], right[once]
        return self._held(left, self._keys("precede", self._items)[left] + self.rules.members[right])

    @cached_property
    def _sides(self) -> Counts:
        members, rule_of, head_at = self.rules.members, self.rules.rule_of, np.full(len(self.rules), -1)
        head_at[rule_of[members == 0]] = np.flatnonzero(members == 0)
        dependents = np.flatnonzero((members > 0) & (head_at[rule_of] >= 0))
        precedes = dependents < head_at[rule_of[dependents]]
        items = self._items[dependents]
        return self._held(dependents, np.where(precedes, self._keys("precedes", items), self._keys("follows", items)))

    @cached_property
    def _presence(self) -> tuple[Counts, Counts, Counts]:
        """Which rules hold an item, hold it twice, and hold it beside a later symbol."""
        (left, right, first, last), members = self._pairs, self.rules.members
        counted = first & (members > 0)
        once, twice = np.flatnonzero(counted), np.flatnonzero(counted & ~last)
        both = counted[left] & counted[right] & (left != right)
        left, right = left[both], right[both]
        lower = np.minimum(self._items[left], self._items[right])
        pairs = lower * len(self.rules.symbols) + np.maximum(members[left], members[right])
        return (self._held(once, self._items[once]), self._held(twice, self._items[twice]), self._held(left, pairs))

    def precede(self, rule_counts: sparse.csr_array) -> Counts:
        return Counts(rule_counts @ self._precede.matrix, self._precede.keys)

    def as_pairs(self, rule_counts: sparse.csr_array) -> tuple[Rules, sparse.csr_array]:
        """Far fewer and shorter rules with the same precede and side counts, and no others."""
        precede, sides, symbols = self.precede(rule_counts), self.sides(rule_counts), self.rules.symbols

        def rules(heads: Array, *members: Array) -> Rules:
            return Rules(symbols, heads, np.full(len(heads), len(members)), np.column_stack(members).ravel())

        pairs = rules(*np.unravel_index(precede.keys, self._shape)[1:])
        # A precede pattern counts once in a rule, and a side once for each dependent. Adding `A A *` and
        # taking away `A *` makes up the difference, and leaves the precede counts as they are.
        repeats = sides.matrix - PatternCounter(pairs).sides(precede.matrix).matrix
        kinds, heads, member, _ = np.unravel_index(sides.keys, self._shape)
        left = np.where(kinds == KINDS.index("precedes"), member, 0)
        added, taken = rules(heads, left, member, member - left), rules(heads, left, member - left)
        return concat_rules([pairs, added, taken]), sparse.hstack([precede.matrix, repeats, -repeats], format="csr")

    def sides(self, rule_counts: sparse.csr_array) -> Counts:
        return Counts(rule_counts @ self._sides.matrix, self._sides.keys)

    def object_sides(self, rule_counts: sparse.csr_array) -> Counts:
        """The sides of `obj` under a VERB."""
        _, heads, members, _ = np.unravel_index(self._sides.keys, self._shape)
        is_object = np.array([symbol.partition(":")[0].endswith("-obj") for symbol in self.rules.symbols])
        kept = np.flatnonzero(is_object[members] & (heads == TAGS.index("VERB")))
        return Counts(rule_counts @ self._sides.matrix[:, kept], self._sides.keys[kept])

    def properties(self, rule_counts: sparse.csr_array) -> Counts:
        """The precede, require, exclude and unicity patterns."""
        held, doubled, paired = (Counts(rule_counts @ part.matrix, part.keys) for part in self._presence)
        precede = self.precede(rule_counts)
        found = [
            [_row(precede, row), *self._constraints(_row(held, row), _row(doubled, row)[0], _row(paired, row))]
            for row in range(rule_counts.shape[0])
        ]
        sizes = [sum(len(keys) for keys, _ in parts) for parts in found]
        keys, counts = (np.concatenate([part[side] for parts in found for part in parts]) for side in (0, 1))
        unique, columns = _compact(keys)
        rows = np.repeat(np.arange(len(found)), sizes)
        return Counts(sparse.csr_array((counts, (rows, columns)), shape=(len(found), len(unique))), unique)

    def _constraints(
        self, held: tuple[Array, Array], doubled: Array, paired: tuple[Array, Array]
    ) -> list[tuple[Array, Array]]:
        """One profile's require, exclude and unicity patterns: their keys and their counts."""
        symbols = len(self.rules.symbols)
        (items, holding), (pairs, together) = held, paired
        lower, upper = np.divmod(pairs, symbols)
        upper = lower // symbols * symbols + upper
        found = []
        for item, other in ((lower, upper), (upper, lower)):
            always = holding[np.searchsorted(items, item)] == together
            found.append((self._keys("require", item[always], other[always] % symbols), together[always]))

        left, right = _later_pairs(np.searchsorted(items // symbols, items // symbols, side="right"))
        apart = ~np.isin(items[left] * symbols + items[right] % symbols, pairs, assume_unique=True)
        left, right = left[apart], right[apart]
        found.append((self._keys("exclude", items[left], items[right] % symbols), holding[left] + holding[right]))
        single = ~np.isin(items, doubled, assume_unique=True)
        return [*found, (self._keys("unicity", items[single]), holding[single])]


def _row(counts: Counts, row: int) -> tuple[Array, Array]:
    """One profile's keys in order, and their counts."""
    span = slice(*counts.matrix.indptr[row : row + 2])
    columns, values = counts.matrix.indices[span], counts.matrix.data[span]
    order = np.argsort(columns)
    return counts.keys[columns[order]], values[order]
