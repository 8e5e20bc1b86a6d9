"""The boosting kernel's stages, in the order of a round.

layout       draws the tree's features, and packs their codes
gradients    each loss's derivatives, and their fixed-point form
partition    draws the bag, and keeps each node's rows together
histogram    sums the gradients by bin
screening    rules out features cheaply, before they are searched
splitting    finds a feature's best split, with `gain` and `categories`
growing      chooses the leaf to split
leaves       sets the leaves' values and updates the margins; `refitting` does so for quantiles
"""
