"""The `hopgate` command: doit with hopgate's tasks, for the app in the current folder."""

import sys

from pipeline import __version__, lifeline


def main() -> int:
    lifeline.leave_on_signals()  # before the slow imports
    from pipeline.tasks import invocation, load

    if sys.argv[1:] == ["--version"]:
        print(f"hopgate {__version__}")
        return 0
    config, tasks = load.load()  # the proxy ends in there, and needs no doit
    from doit.cmd_base import ModuleTaskLoader
    from doit.doit_cmd import DoitMain

    typed = invocation.read(sys.argv[1:])
    words = ["help", typed.command] if typed.wants_help else typed.rest  # doit's own commands
    loader = ModuleTaskLoader({"DOIT_CONFIG": config, "task_hopgate": tasks})
    # No configuration files: the app's own pyproject.toml is not for doit.
    return int(DoitMain(loader, config_filenames=()).run(words) or 0)


if __name__ == "__main__":
    sys.exit(main())
