"""`replay:init --user NAME --password WORD`"""

import getpass
import sys
from argparse import Namespace

from pipeline import console
from pipeline.commands import crawl
from pipeline.commands.trials import Trials
from pipeline.draft.requests import DraftSequence
from pipeline.errors import HopgateError
from pipeline.explore import signin
from pipeline.explore.signin_forms import Credentials
from pipeline.gate import serving
from pipeline.requestfile import load


def credentials(options: Namespace) -> Credentials | None:
    password = options.password
    if options.user is None and password is None:
        return None
    if password is None and sys.stdin.isatty():
        password = getpass.getpass(f"The password of {console.printable(options.user)}: ")
    if not password:
        raise HopgateError("Signing in needs a password. Add --password WORD.")
    return Credentials(options.user or "", password)


def drafted(trials: Trials, who: Credentials) -> DraftSequence:
    def attempt(_: object) -> DraftSequence:
        file = load.check(trials.path, trials.data, trials.stamps)
        spec = crawl.installed(trials.old_side, file)
        with (
            serving.hiding_secrets(trials.old_side(file)),
            crawl.player(spec, file) as player,
            console.progress("Looking for the sign-in"),
        ):
            sequence, said = signin.find(player, who)
        console.say(said)
        return sequence

    return trials.with_extensions(attempt)
