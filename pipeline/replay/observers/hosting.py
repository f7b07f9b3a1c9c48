"""Where the sandbox does not serve the app as the app's own files ask."""

import os
import re
from collections.abc import Iterator

from msgspec.structs import replace

from pipeline.console import printable, some
from pipeline.recording.model import Answer, PhpError, Summary, short
from pipeline.replay.observer import Observer, Turn
from pipeline.sandbox import htaccess
from pipeline.sandbox.origin import Origin
from pipeline.sandbox.own_settings import is_within
from pipeline.sandbox.site import Site

_NOT_OWN = re.compile(r"(?:^|/)(?:vendor|node_modules)/")
_USE_APACHE = 'Set serve.server to "apache".'


class Hosting(Observer):
    def __init__(self, site: Site, old_version: str) -> None:
        self._site, self._old, self._new = site, old_version, short(site.spec.php.version)
        self._own, self._serve = site.own_settings, site.spec.serve

    def see(self, turn: Turn, answer: Answer) -> None:
        """No request bears on it."""

    def finish(self, summary: Summary) -> Summary:
        return replace(
            summary,
            broken=[*summary.broken, *self._lost_blocks()],
            notes=[*summary.notes, *map(_shown, self._notes())],
        )

    def _lost_blocks(self) -> Iterator[PhpError]:
        for path, rules in self._own.rules.items():
            lost = {} if _NOT_OWN.search(path) else htaccess.lost(rules, self._old, self._new)
            for section, lines in lost.items():
                names = [
                    each.setting[0] if each.setting else each.name
                    for each in lines
                    if not each.setting or self._own.exists(each.setting[0])
                ]
                if names:
                    message = (
                        f"<IfModule {section.words[0]}> no longer applies on PHP {self._new}, so "
                        f"this is lost: {some(dict.fromkeys(names), 4)}. Repeat the block as "
                        f"<IfModule mod_{htaccess.php_module(self._new)}.c>."
                    )
                    yield PhpError("fatal", _shown(message), _shown(path), section.line)

    def _notes(self) -> Iterator[str]:
        own, serve, site = self._own, self._serve, self._site
        is_apache = serve.server == "apache"
        if not is_apache and (rules := list(self._rules())):
            yield f"PHP's own server did not apply these rules: {some(rules, 3)}. {_USE_APACHE}"
        if above := [p for p, lines in own.rules.items() if lines and not self._is_served(p)]:
            yield f"Not applied, as it is outside serve.docroot: {some(above, 3)}."
        if unapplied := site.spec.server.unapplied(own):
            why, advice = "PHP's own server cannot set them for a part of the app", _USE_APACHE
            if is_apache:
                why, advice = "hopgate cannot judge the section around them", "Use serve.ini."
            names = some(map(str, unapplied), 3)
            yield f"Settings that were not applied, as {why}: {names}. {advice}"
        if own.misplaced:
            yield (
                "Settings that were not applied, as they name folders of another machine: "
                f"{some(map(str, own.misplaced), 3)}. Give them values in serve.ini."
            )
        if own.unread:
            yield f"PHP cannot parse {some(own.unread, 3)}, so it was not applied. Correct it."
        if missing := site.missing_locales:
            yield (
                f"The app asks for locales that are missing here: {some(missing, 4)}. What they "
                "change, such as a decimal comma, is not checked. Install Debian's package "
                "`locales` in the image, or on this machine for the native runtime."
            )
        origin = Origin.of(serve)
        address = f"{origin.loopback}:{origin.port}"
        if serve.url and site.outbound and site.relay.ask("reaches", address) != [b"1"]:
            yield (
                f"The app cannot call itself at {serve.url}, as the sandbox may not listen on that "
                "port here. Use runtime=docker."
            )

    def _is_served(self, path: str) -> bool:
        return is_within(path, self._serve.docroot)

    def _rules(self) -> Iterator[str]:
        for path, lines in sorted(self._own.rules.items(), key=lambda each: each[0].count("/")):
            names = htaccess.rules_on(lines, self._new)
            if names and self._is_served(path):
                yield f"{path} ({some(names, 3)})"


def _shown(text: str) -> str:
    return printable(os.fsencode(text))
