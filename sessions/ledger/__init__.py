"""The ledger: one SQLite file of the alerts that a service has sent, and of what nurses made of them.

A run compares its diaries with those that earlier runs saw (`seen`), works out what a receiver has not been told
(`news`), and stores that as `messages`. Only then are they written out, and only after that are they marked as sent.
So a run that dies at any point loses nothing: the next one writes what is still unmarked, under the same ids.
"""
