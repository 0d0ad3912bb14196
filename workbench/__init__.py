"""The ways in: Python, the command line, the browser and HTTP."""

lazy from workbench.study.study import Study

__all__ = ["Study"]
