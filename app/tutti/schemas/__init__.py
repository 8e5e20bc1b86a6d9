"""The API's requests and responses, shared by the service and the client.

Ensemble specs, and the base classes of all of these, are in `tutti.spec`.
"""
