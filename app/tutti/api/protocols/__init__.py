"""The prediction protocols: Tutti's own, the Open Inference Protocol and MLflow's.

Each is a thin translation over the one `Dispatcher`.
"""
