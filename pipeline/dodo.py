"""`from pipeline.dodo import *` gives a dodo.py hopgate's tasks, for the app in its folder."""

from pipeline.tasks.load import load

__all__ = ["DOIT_CONFIG", "task_hopgate"]

DOIT_CONFIG, task_hopgate = load(has_other_tasks=True)
