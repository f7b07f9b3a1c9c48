"""The locales that the app asks for. Where one is missing, setlocale() fails without a word."""

import os
import re
import shlex
import stat
from collections.abc import Iterable, Iterator
from pathlib import Path

from pipeline.requestfile.serve import Serve
from pipeline.runtime.protocol import APP, SUPPORT, Php, Runtime, in_tree
from pipeline.runtime.relay import Relay
from pipeline.workspace import sealed
from pipeline.workspace.store import Store
from pipeline.workspace.tree import Tree

MOST_MADE = 8
_SOURCE = re.compile(rb"(?i)\.(?:php|phtml|inc|ini|env|ya?ml)$")
_NOT_OWN = re.compile(rb"/(?:vendor|node_modules)/")
_NAME = rb"[a-z]{2,3}_[A-Z]{2}(?:\.[\w-]{3,20})?(?:@[a-z]{1,20})?"
_CALL = re.compile(rb"(?i)(?<![\w>:$])setlocale\s*\(([^,;]{1,40}),([^;]{1,500})")
_QUOTED = re.compile(rb"['\"](%s)['\"]" % _NAME)
_NAMES_NONE = re.compile(rb"""(?i)\s*(?:0|null|(['"])(?:0|C|POSIX|C\.UTF-?8)?\1)\s*\)""")
_SETTING = re.compile(rb"""(?i:locale)\w{0,20}['"\]\s]{0,4}(?:=>|[=,:])\s{0,40}['"]?(%s)""" % _NAME)
_SYSTEM = "/usr/lib/locale"
_Wish = tuple[str, ...]  # setlocale() takes the first of these that exists


def wishes(sources: Iterable[bytes]) -> list[_Wish]:
    """Those in calls; and if a call takes a variable, those in settings called `locale`."""
    in_calls: list[_Wish] = []
    in_settings: list[_Wish] = []
    has_variable = False
    for source in (each for each in sources if b"locale" in each.lower()):
        for _, arguments in _CALL.findall(source):
            names = tuple(name.decode() for name in _QUOTED.findall(arguments))
            in_calls += [names] if names else []
            has_variable |= not (names or _NAMES_NONE.match(arguments))
        in_settings += [(name.decode(),) for name in _SETTING.findall(source)]
    return list(dict.fromkeys([*in_calls, *(in_settings if has_variable else [])]))


def asked_for(files: Tree, store: Store, serve: Serve, memo: Path) -> list[_Wish]:
    app = in_tree(f"{APP}/")
    sources = {
        path: entry
        for path, entry in files.items()
        if path.startswith(app)
        and _SOURCE.search(path)
        and stat.S_ISREG(entry.mode)
        and not _NOT_OWN.search(path)
    }
    key = sealed.digest(sorted(e.content for e in sources.values()), Path(__file__).read_bytes())
    if (found := sealed.load(memo, list[_Wish], key)) is None:
        found = wishes(store.read(*each) for each in sorted(sources.items()))
        sealed.save(memo, found, key)
    variables = (value for name, value in serve.env.items() if re.fullmatch("LANG|LC_.*", name))
    return [*((value,) for value in variables if re.fullmatch(_NAME.decode(), value)), *found]


class Locales:
    """Makes them with the sandbox's own localedef, once for each PHP build."""

    def __init__(self, relay: Relay, php: Php, runtime: Runtime, memos: Path) -> None:
        self._relay, self._php, self._memos = relay, php, memos
        self._run = f"{runtime.root}{SUPPORT}/run"
        self._is_ours = runtime.kind == "docker"  # whether the system's folders can be written

    def provide(self, wanted: list[_Wish], serve: Serve) -> list[str]:
        """Returns those that are still missing."""
        missing = self._missing(wanted)
        if missing and "LOCPATH" not in serve.env:
            # With LOCPATH set, the C library no longer reads the system's archive of locales.
            folder = _SYSTEM if self._is_ours else f"{self._run}/locales"
            present = [] if self._is_ours else [each for each in wanted if each not in missing]
            made = [
                any(self._make(name, folder) for name in wish)
                for wish in [*present, *missing[:MOST_MADE]]
            ]
            if any(made) and not self._is_ours:
                self._relay.ask("helper", "Hosting", "setVariable", "LOCPATH", folder)
            missing = self._missing(wanted) if any(made) else missing
        return list(dict.fromkeys(wish[0] for wish in missing))

    def _missing(self, wanted: list[_Wish]) -> list[_Wish]:
        if not wanted:
            return []
        code = 'foreach ($argv as $name) if (setlocale(LC_ALL, $name)) echo "$name\\n";'
        names = {name for wish in wanted for name in wish}
        done = self._relay.run(shlex.join(["exec", "php", "-n", "-r", code, *names]), "/", 60)
        there = os.fsdecode(done.output).split()
        return [wish for wish in wanted if not any(name in there for name in wish)]

    def _make(self, name: str, folder: str) -> bool:
        memo, packed = self._memos / f"locale-{self._php.version}-{name}", f"{self._run}/locale.tar"
        place = shlex.quote(folder)
        if (archive := sealed.load(memo, bytes, self._php.build)) is not None:
            self._relay.ask("helper", "Hosting", "write", packed, archive)
            return self._succeeds(f"mkdir -p {place}", f"tar -C {place} -xf {shlex.quote(packed)}")
        if not self._succeeds(
            f"mkdir -p {place}",
            f"cd {place}",
            *_commands(name),
            f"tar -chf {shlex.quote(packed)} {_folder_name(name)}",
        ):
            return False
        pieces: list[bytes] = []
        self._relay.ask("read", packed, data=pieces.append)
        sealed.save(memo, b"".join(pieces), self._php.build)
        return True

    def _succeeds(self, *commands: str) -> bool:
        return self._relay.run(" && ".join(commands), "/", 300).code == 0


def _commands(name: str) -> Iterator[str]:
    source = re.sub(r"\.[^@]*", "", name)
    if charset := _charset(name):
        yield "charmap=" + re.sub(r"UTF|ISO|8859|KOI8|EUC", r"\g<0>-", charset.upper())
    else:
        yield f"charmap=$(sed -n 's/^{name} //p' /usr/share/i18n/SUPPORTED)"
    yield f'[ -f /usr/share/i18n/locales/{source} ] && [ -n "$charmap" ]'
    yield f'localedef -i {source} -f "$charmap" ./{_folder_name(name)}'


def _charset(name: str) -> str:
    """As the C library spells it when it looks for a locale: utf8 for UTF-8."""
    return re.sub(r"[\W_]", "", name.partition("@")[0].partition(".")[2]).lower()


def _folder_name(name: str) -> str:
    return re.sub(r"(?<=\.)[^@]*", _charset(name), name)
