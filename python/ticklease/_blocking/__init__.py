# Generated from aio/__init__.py by `make python-generate`. Do not edit.
"""The blocking API. `ticklease` exports its names."""
