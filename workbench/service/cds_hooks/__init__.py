"""CDS Hooks 2.0: a record system opens a patient's chart, and gets the release's alerts as cards.

The service fetches nothing. It says in discovery what it needs (`prefetch`), answers with `cards`, and knows the
record system by its signed token (`clients`).
"""
