"""The boosting loop, as steps that a fit's threads share and a leader that says which comes next.

    GRADIENTS > QUANTISE > HISTOGRAM > SEARCH > LEAVES > UPDATE      one round
                               ^          v
                               +---- PARTITION                       for each split

HISTOGRAM is a step of its own only for a node whose rows the threads share. Otherwise SEARCH builds
each panel's histograms just before it reads them, while they are in the cache.
"""

from tutti.arrays import AnyArray, Indices
from tutti.jit import entry, stage
from tutti.jit.rng import randint
from tutti.training.boosting import parallel
from tutti.training.boosting.binning import Codes
from tutti.training.boosting.stages.gradients import draw_direction, set_scales
from tutti.training.boosting.stages.growing import (
    choose_leaf,
    collect_splits,
    plan_histograms,
    split_leaf,
    start_tree,
)
from tutti.training.boosting.stages.layout import arrange, draw_features
from tutti.training.boosting.stages.leaves import finish_values, newton_steps, record_tree
from tutti.training.boosting.state import (
    IN_BAG,
    NONE,
    OUT_OF_BAG,
    QUANTILE,
    SOFTMAX,
    Grown,
    Layout,
    Record,
    Rows,
    Rules,
    Scratch,
    Tree,
)
from tutti.training.boosting.steps import (
    GRADIENTS,
    HISTOGRAM,
    IDLE,
    LEAVES,
    PARTITION,
    QUANTISE,
    SEARCH,
    UPDATE,
    draws_features,
    is_worth_sharing,
    shares_rows,
    work_on_features,
    work_on_rows,
)

LEADER = 0
MAX_SPLITLESS_ROUNDS = 50
"""A round that finds no split proves little, since the next draws other rows and features."""


@entry
def boost(
    codes: Codes,
    rows: Rows,
    layout: Layout,
    tree: Tree,
    scratch: Scratch,
    progress: AnyArray,
    rules: Rules,
    grown: Grown,
    last_round: int,
    counters: Indices,
    thread: int,
) -> None:
    """As the leader, boost up to `last_round`. As another thread, help it until dismissed."""
    now, shared = progress[0], True
    posted = parallel.last_posted(counters) if thread == LEADER else 0
    while True:
        if thread == LEADER:
            now.step = _next_step(codes, rows, layout, tree, scratch, rules, grown, last_round, now)
            if now.step == IDLE:
                return
            shared = is_worth_sharing(rows, tree, now)
            if shared:
                posted += 1
                parallel.post(counters, posted)
        else:
            posted = parallel.wait_for_post(counters, posted)
            if posted == parallel.DISMISSED:
                return
        for part in range(thread, rules.threads if thread == LEADER else thread + 1):
            offered = shared and part != LEADER
            if offered and not parallel.claim(counters, part, posted):
                continue
            if now.step in (HISTOGRAM, SEARCH):
                work_on_features(codes, rows, layout, tree, scratch, rules, now, part)
            else:
                work_on_rows(codes, rows, layout, tree, scratch, rules, now, part)
            if offered:
                parallel.finish(counters, part, posted)
        if thread == LEADER:
            parallel.wait_for_parts(counters, posted)


@stage
def _next_step(
    codes: Codes,
    rows: Rows,
    layout: Layout,
    tree: Tree,
    scratch: Scratch,
    rules: Rules,
    grown: Grown,
    last_round: int,
    now: Record,
) -> int:
    """Take in the results of the step that has ended, and prepare the next."""
    if now.step in (IDLE, UPDATE):
        if now.rounds >= last_round or now.splitless_rounds >= MAX_SPLITLESS_ROUNDS:
            return IDLE
        now.seed = randint(tree.random, 2**32)
        if rules.loss == SOFTMAX:
            draw_direction(tree.direction, tree.random)
        if draws_features(codes, rules, now):
            draw_features(len(codes.features), layout.chosen, tree.random)
            arrange(codes.features, len(rows.targets), rules, layout, now)
        return GRADIENTS
    if now.step == GRADIENTS:
        set_scales(rows.totals, tree.penalties, rules, now)
        # Drawing the bag is a split, of which a row's code is its side.
        tree.goes_right[IN_BAG], tree.goes_right[OUT_OF_BAG] = False, True
        return QUANTISE
    if now.step == HISTOGRAM:
        return SEARCH
    if now.step == LEAVES:
        if rules.loss != QUANTILE:
            newton_steps(rows.sums, tree, rules.max_step, now)
        finish_values(codes.features, layout.chosen, tree, rules, now.nodes)
        record_tree(layout.chosen, tree, grown, now)
        return UPDATE

    if now.step == SEARCH:
        collect_splits(scratch.best, tree, rules, now)
        needs_histograms = False
    elif now.step == QUANTISE:
        start_tree(tree, rows, rules, now)
        needs_histograms = now.gradient_scale > 0 and now.hessian_scale > 0
    else:
        needs_histograms = plan_histograms(tree, rows.spans, rules, now)
    if needs_histograms:
        return HISTOGRAM if shares_rows(tree, rules, now) else SEARCH
    leaf = choose_leaf(tree, rules, now)
    if leaf == NONE:
        return LEAVES
    chosen = layout.chosen[tree.splits[leaf].feature]
    split_leaf(leaf, codes.features[chosen.feature], chosen.start, tree, rules, now)
    return PARTITION
