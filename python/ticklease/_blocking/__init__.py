# Code generated from aio/__init__.py by `make generate`. DO NOT EDIT.
"""The blocking API. `ticklease` exports its names."""
