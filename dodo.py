"""hopgate's tasks, on the example app unless app=DIR names another."""

from pathlib import Path

from pipeline.tasks.load import load

DOIT_CONFIG, task_hopgate = load(Path(__file__).parent / "examples" / "notes")
