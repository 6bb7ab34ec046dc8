"""Runs the library's statements on the service's own connections, for both APIs."""

from ._lender import Lender

__all__ = ["Lender"]
