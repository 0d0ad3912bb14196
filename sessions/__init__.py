"""The study file: data versions, rounds, decisions and releases."""

lazy from sessions.settings import Settings
lazy from sessions.store import Store

__all__ = ["Settings", "Store"]
