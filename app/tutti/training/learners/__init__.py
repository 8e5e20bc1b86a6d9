"""The base learners: each module fits one kind of spec and compiles it to a node.

Trees come from `training.grower`. The others are fitted by scikit-learn, on inputs from
`preprocessing` and a target from `target`, and their node is then confirmed against the library's
own predictions.
"""
