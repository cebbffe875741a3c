"""Dynamic programs over one sentence's score matrix, compiled by numba.

A matrix is indexed [dependent, head], and its diagonal stands for being the root.
"""

import numpy as np

from typocombine.arrays import Array
from typocombine.parsing.compiled import compiled

# Longer sentences could leave the range of a float64, and cost a cube of their length.
MAX_CHART_WORDS = 150
_ONE = np.uint64(1)  # a plain 1 would make the sum with an unsigned index a float


@compiled
def _span(start: int, stop: int) -> range:
    """Unsigned, which spares the innermost loops numba's check for negative indices."""
    return range(np.uint64(start), np.uint64(stop))


@compiled
def _marginals(arc: Array, sibling: Array, arc_marginal: Array, sibling_marginal: Array) -> None:
    """Second-order Eisner inside-outside, with adjacent siblings (McDonald and Pereira 2006). All are [word, word].

    `complete[h, e]` sums the subtrees of h that reach as far as e, `incomplete[h, m]` those that end in the arc
    from h to m, and `between[s, m]` the inner halves of the subtrees of two adjacent siblings.
    """
    n = len(arc)
    complete, incomplete, between, before = np.eye(n), np.zeros((n, n)), np.zeros((n, n)), np.zeros((n, n))
    for width in range(1, n):
        for i in range(n - width):
            j = i + width
            total = 0.0
            for k in _span(i, j):
                total += complete[i, k] * complete[j, k + _ONE]
            between[i, j] = between[j, i] = total
            for h, m, step in ((i, j, 1), (j, i, -1)):
                total, beyond = complete[m, h + step] * sibling[m, m], 0.0
                for s in _span(i + 1, j):
                    total += incomplete[h, s] * between[m, s] * sibling[m, s]
                    beyond += incomplete[h, s] * complete[s, m]
                before[h, m] = total
                incomplete[h, m] = total * arc[m, h]
                complete[h, m] = incomplete[h, m] + beyond

    # The outside pass is the inside pass differentiated, line by line, in reverse.
    d_complete, d_incomplete, d_between = np.zeros((n, n)), np.zeros((n, n)), np.zeros((n, n))
    partition = 1e-300
    for r in range(n):
        partition += arc[r, r] * sibling[r, r] * complete[r, 0] * complete[r, n - 1]
    for r in range(n):
        weight = arc[r, r] * sibling[r, r] / partition
        arc_marginal[r, r] = weight * complete[r, 0] * complete[r, n - 1]
        sibling_marginal[r, r] = arc_marginal[r, r]
        d_complete[r, 0] += weight * complete[r, n - 1]
        d_complete[r, n - 1] += weight * complete[r, 0]
    for width in range(n - 1, 0, -1):
        for i in range(n - width):
            j = i + width
            for h, m, step in ((i, j, 1), (j, i, -1)):
                outer = d_complete[h, m]
                inner = (d_incomplete[h, m] + outer) * arc[m, h]
                arc_marginal[m, h] = inner * before[h, m]
                d_complete[m, h + step] += inner * sibling[m, m]
                sibling_marginal[m, m] += inner * sibling[m, m] * complete[m, h + step]
                for s in _span(i + 1, j):
                    linked, to_sibling, gap = inner * sibling[m, s], incomplete[h, s], between[m, s]
                    d_incomplete[h, s] += outer * complete[s, m] + linked * gap
                    d_complete[s, m] += outer * to_sibling
                    d_between[m, s] += linked * to_sibling
                    sibling_marginal[m, s] += linked * to_sibling * gap
            outer = d_between[i, j] + d_between[j, i]
            for k in _span(i, j):
                d_complete[i, k] += outer * complete[j, k + _ONE]
                d_complete[j, k + _ONE] += outer * complete[i, k]


@compiled
def projective_marginals(weights: Array, lengths: Array) -> Array:
    """Each factor's probability under the distribution over projective trees with one root.

    `weights[0]` holds a batch's arc weights. `weights[1]` holds [word, its previous sibling on the
    same side of their head], with the diagonal for having none. A tree weighs the product of its factors.
    A sentence that is too long for the chart gets zeros.
    """
    marginals = np.zeros(weights.shape, dtype=np.float32)
    for b, n in enumerate(lengths):
        if n > MAX_CHART_WORDS:
            continue
        arc, sibling = weights[0, b, :n, :n].astype(np.float64), weights[1, b, :n, :n].astype(np.float64)
        found = np.zeros((2, n, n))
        _marginals(arc, sibling, found[0], found[1])
        for factor in range(2):
            for m in range(n):
                for h in range(n):
                    marginals[factor, b, m, h] = found[factor, m, h]
    return marginals


@compiled
def projectivize(heads: Array, offsets: Array) -> Array:
    """Lift each crossing arc to the nearest ancestor under which it no longer crosses (Nivre and Nilsson).

    Heads count from 0 within their sentence, and a root is its own head.
    """
    lifted = heads.copy()
    for sentence in range(len(offsets) - 1):
        tree = lifted[offsets[sentence] : offsets[sentence + 1]]
        changed = True
        while changed:
            changed = False
            for m in range(len(tree)):
                h = tree[m]
                for between in range(min(h, m) + 1, max(h, m)):
                    ancestor = between
                    while ancestor != h and ancestor != tree[ancestor]:
                        ancestor = tree[ancestor]
                    if ancestor != h:
                        tree[m], changed = tree[h], True
                        break
    return lifted


@compiled
def _best_tree(scores: Array, heads: Array) -> None:
    """Chu-Liu/Edmonds in Tarjan's dense form. Contracting every word before the root gives one root."""
    n = len(scores)
    weight, edge = np.empty((n, n + 1)), np.empty((n, n + 1), dtype=np.int64)
    for m in range(n):
        for h in range(n + 1):
            weight[m, h], edge[m, h] = scores[m, m if h == n else h], m * n + (m if h == n else h)
    # A row stands for a word, and later for the cycle that was contracted into it.
    node, depth_of, path = np.arange(n), np.full(n, -1), np.zeros(n, dtype=np.int64)
    parent, entering = np.full(2 * n, -1), np.zeros(2 * n, dtype=np.int64)
    depth, nodes, rows_left, depth_of[0] = 0, n, n, 0
    while rows_left > 1:
        row, best = path[depth], -1
        for h in range(n):
            if h != row and node[h] >= 0 and (best < 0 or weight[row, h] > weight[row, best]):
                best = h
        entering[node[row]], chosen = edge[row, best], weight[row, best]
        for h in range(n + 1):
            weight[row, h] -= chosen
        if depth_of[best] < 0:
            depth += 1
            path[depth], depth_of[best] = best, depth
            continue
        for merged in path[depth_of[best] + 1 : depth + 1]:
            for other in range(n + 1):
                if weight[merged, other] > weight[best, other]:
                    weight[best, other], edge[best, other] = weight[merged, other], edge[merged, other]
                if other < n and weight[other, merged] > weight[other, best]:
                    weight[other, best], edge[other, best] = weight[other, merged], edge[other, merged]
            parent[node[merged]], node[merged], rows_left = nodes, -1, rows_left - 1
        parent[node[best]], node[best], nodes, depth = nodes, nodes, nodes + 1, depth_of[best]
    entering[nodes - 1] = edge[0, n]

    # The edge that enters a cycle replaces the edges into all the nodes that hold its dependent.
    replaced = np.zeros(nodes, dtype=np.bool_)
    for outer in range(nodes - 1, -1, -1):
        if not replaced[outer]:
            inner = entering[outer] // n
            heads[inner] = entering[outer] % n
            while inner != outer:
                replaced[inner], inner = True, parent[inner]


@compiled
def best_trees(scores: Array, lengths: Array) -> Array:
    """For each sentence of a padded batch, the tree with one root and the highest total score."""
    heads = np.zeros(scores.shape[:2], dtype=np.int64)
    for b, n in enumerate(lengths):
        _best_tree(scores[b, :n, :n], heads[b])
    return heads


def previous_siblings(heads: Array, first_rows: Array) -> Array:
    """For each word, the next dependent of its head on the way to that head, or the word itself."""
    rows = np.arange(len(heads))
    head_rows = heads + first_rows
    side = head_rows * 3 + np.sign(rows - head_rows)
    order = np.lexsort((np.abs(rows - head_rows), side))
    follows = side[order][1:] == side[order][:-1]
    rows[order[1:][follows]] = order[:-1][follows]
    return np.asarray(rows - first_rows)
