"""Nodes that combine the predictions of members: by a fixed rule, or by a meta-learner."""
