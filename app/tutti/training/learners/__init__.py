"""The base learners: each module fits one kind of spec and compiles it to a node.

Trees come from `training.grower`. The others take inputs from `preprocessing` and a target from
`target`. Where scikit-learn does the fitting, the node is then confirmed against its predictions.
"""
