"""`Study` and its parts. Begin with study.py."""

from workbench.clashes import name_clash

if clash := name_clash():
    raise ImportError(clash)
