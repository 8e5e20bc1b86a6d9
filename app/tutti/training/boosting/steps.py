"""One thread's part of each step of the kernel."""

from tutti.arrays import AnyArray
from tutti.jit import stage
from tutti.training.boosting.binning import Codes
from tutti.training.boosting.stages.gradients import compute_gradients, quantise
from tutti.training.boosting.stages.histogram import accumulate, merge, store
from tutti.training.boosting.stages.layout import pack
from tutti.training.boosting.stages.leaves import sum_leaves, update_margins
from tutti.training.boosting.stages.partition import draw_bag, split_rows
from tutti.training.boosting.stages.refitting import refit_leaves
from tutti.training.boosting.stages.screening import is_ruled_out
from tutti.training.boosting.stages.splitting import search_feature
from tutti.training.boosting.state import QUANTILE, Layout, Record, Rows, Rules, Scratch, Tree

IDLE, GRADIENTS, QUANTISE, HISTOGRAM, SEARCH, PARTITION, LEAVES, UPDATE = range(8)
PACKED_ROWS = 1024
MIN_STEP_ROWS = 4096
"""The leader does a step on fewer rows alone."""


@stage
def draws_features(codes: Codes, rules: Rules, now: Record) -> bool:
    """Whether this round has other features than the last, whose codes must be packed."""
    return bool(now.rounds == 0 or rules.features < len(codes.features))


@stage
def shares_rows(tree: Tree, rules: Rules, now: Record) -> bool:
    """Whether the next histograms are built in a step of their own, by shares of the rows."""
    return bool(tree.nodes[now.smaller].rows >= rules.min_shared_rows)


@stage
def is_worth_sharing(rows: Rows, tree: Tree, now: Record) -> bool:
    """Whether the current step takes longer than handing part of it to another core would."""
    count = tree.nodes[now.parent].rows if now.step == PARTITION else len(rows.targets)
    return bool(now.step in (HISTOGRAM, SEARCH) or count >= MIN_STEP_ROWS)


@stage
def work_on_rows(
    codes: Codes,
    rows: Rows,
    layout: Layout,
    tree: Tree,
    scratch: Scratch,
    rules: Rules,
    now: Record,
    part: int,
) -> None:
    """Do the current step for a thread's share of the segments."""
    nodes, bags, spare = tree.nodes[: now.nodes], scratch.bags[part], scratch.rows[part]
    if now.step == LEAVES and rules.loss == QUANTILE:
        refit_leaves(rows, nodes, now.loss_parameter, rules, part, tree.values)
        return
    for segment in range(part, len(rows.spans), rules.threads):
        start, stop = rows.segments[segment], rows.segments[segment + 1]
        if now.step == PARTITION:
            feature = codes.features[layout.chosen[tree.splits[now.parent].feature].feature]
            left = now.nodes - 2
            split_rows(codes, feature, tree.goes_right, rows, segment, now.parent, left, spare)
        elif now.step == UPDATE:
            update_margins(rows, segment, nodes, tree.values)
        elif now.step == QUANTISE:
            draw_bag(rows, segment, rules.subsample, now.seed, tree.goes_right, bags, spare)
        if start >= len(rows.targets):
            continue
        if now.step == GRADIENTS:
            compute_gradients(rows, segment, rules.loss, now.loss_parameter, tree.direction)
        elif now.step == LEAVES:
            sum_leaves(rows, segment, nodes)
        elif now.step == QUANTISE:
            quantise(rows, segment, now)
            for first in range(start, stop * draws_features(codes, rules, now), PACKED_ROWS):
                joined = scratch.words[part][: min(PACKED_ROWS, stop - first)]
                pack(codes, layout, now.panels, first, joined)


@stage
def work_on_features(
    codes: Codes,
    rows: Rows,
    layout: Layout,
    tree: Tree,
    scratch: Scratch,
    rules: Rules,
    now: Record,
    part: int,
) -> None:
    """Do a thread's part of building the new nodes' histograms, or of seeking their splits."""
    sums, gains, best = scratch.accumulators[part], scratch.gains[part], scratch.best[part]
    by_rows, searching = shares_rows(tree, rules, now), now.step == SEARCH
    segments = range(part if by_rows else 0, len(rows.spans), rules.threads if by_rows else 1)
    best[0].gain = best[1].gain = 0
    # Features with many codes stand last. They tend to win, and so rule out the others.
    for index in range(now.panels - 1, -1, -1):
        panel = layout.panels[index]
        first, stop = panel.first, panel.stop
        if searching:
            first, stop = max(first, layout.shares[part]), min(stop, layout.shares[part + 1])
        if first < stop and not (by_rows and searching):
            accumulate(codes, rows, layout, panel, range(first, stop), now.smaller, segments, sums)
        for at in range(stop - 1 if searching else -1, first - 1, -1):
            bundle = layout.bundles[at]
            if by_rows:
                merge(scratch.accumulators, bundle, part)
            if store(codes.features, layout.chosen, bundle, sums, tree, now):
                _search_bundle(codes.features, layout.chosen, bundle, tree, rules, now, gains, best)


@stage
def _search_bundle(
    features: AnyArray,
    chosen: AnyArray,
    bundle: Record,
    tree: Tree,
    rules: Rules,
    now: Record,
    gains: AnyArray,
    best: AnyArray,
) -> None:
    # A symmetric tree's level is searched as one.
    together = max(1, now.nodes - now.first_searched) if rules.symmetric else 1
    for node in range(now.first_searched, now.nodes, together):
        nodes, found = range(node, node + together), best[node - now.first_searched]
        if not rules.symmetric and (
            tree.nodes[node].rows < 2 * rules.min_leaf
            or is_ruled_out(features, chosen, bundle, node, tree, found)
        ):
            continue
        for at in range(bundle.first, bundle.stop):
            own = chosen[at]
            search_feature(features[own.feature], at, own, nodes, tree, rules, now, gains, found)
