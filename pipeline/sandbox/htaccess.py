"""Reads an .htaccess file, and tells which of its lines apply on a PHP version."""

import fnmatch
import re
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass

from pipeline import assets

NAME = ".htaccess"
LARGEST = 4 << 20
_WORD = re.compile(r""""((?:\\.|[^"\\])*)"?|'((?:\\.|[^'\\])*)'?|(\S+)""")
_LINE = re.compile(r"(?m)^(?:.*\\\r?\n)*.*\n?")  # a backslash at the end continues it


@dataclass(frozen=True)
class Directive:
    """A line, or the start of a section. `within` are the sections around it, outermost first."""

    name: str
    words: tuple[str, ...]
    line: int
    within: tuple["Directive", ...] = ()

    @property
    def kind(self) -> str:
        return self.name.lower()

    @property
    def scope(self) -> tuple["Directive", ...]:
        """The sections around it that do not ask for a module."""
        return tuple(each for each in self.within if each.kind != "ifmodule")

    @property
    def setting(self) -> tuple[str, str] | None:
        """The name and the value that a php_value or a php_flag gives."""
        if self.kind not in ("php_value", "php_flag") or len(self.words) != 2:
            return None
        name, value = self.words
        if self.kind == "php_flag":
            return name, str(int(value.lower() in ("on", "1")))
        return name, "" if value.lower() == "none" else value

    @property
    def files(self) -> str | None:
        """A pattern for the file names that it is for: empty for all, None if only Apache knows."""
        match [(each.kind, *each.words) for each in self.scope]:
            case []:
                return ""
            case [("filesmatch", pattern)] | [("files", "~", pattern)]:
                return pattern
            case [("files", glob)]:
                return "^" + fnmatch.translate(glob)
        return None

    def failing(self, modules: Collection[str]) -> "Directive | None":
        """The first <IfModule> around it that does not hold."""
        for section in self.within:
            if section.kind == "ifmodule" and section.words:
                named = section.words[0].removeprefix("!")
                name = re.sub(r"^mod_(.*)\.c$|(.*)_module$|(.*)\.c$", r"\1\2\3", named)
                if (name in modules) != (named == section.words[0]):
                    return section
        return None


def php_module(version: str) -> str:
    return str(assets.table("apache")["php_modules"].get(version.partition(".")[0], "php"))


def modules_on(version: str) -> set[str]:
    table = assets.table("apache")
    return {*table["modules"], *table["built_in"], php_module(version)}


def parsed(text: str) -> Iterator[Directive]:
    sections: list[Directive] = []
    number = 1
    for whole in _LINE.findall(text.removeprefix("\ufeff")):
        line = re.sub(r"\\\r?\n", "", whole).strip()
        if line.startswith("</"):
            sections = sections[:-1]
        elif line.startswith("<") and (words := _words(line[1:].removesuffix(">"))):
            sections.append(Directive(words[0], words[1:], number))
        elif line and not line.startswith("#"):
            words = _words(line)
            yield Directive(words[0], words[1:], number, tuple(sections))
        number += whole.count("\n")


def _words(line: str) -> tuple[str, ...]:
    return tuple(
        bare or re.sub(r"""\\(["\\])""", r"\1", double) or re.sub(r"\\(['\\])", r"\1", single)
        for double, single, bare in _WORD.findall(line)
    )


def lost(directives: list[Directive], old: str, new: str) -> dict[Directive, list[Directive]]:
    """The lines that apply on the old PHP and have no stand-in on the new one, by <IfModule>."""
    before, after = modules_on(old), modules_on(new)
    staying = {_purpose(each) for each in directives if not each.failing(after)}
    found: dict[Directive, list[Directive]] = {}
    for each in directives:
        section = each.failing(after)
        if section and not each.failing(before) and _purpose(each) not in staying:
            found.setdefault(section, []).append(each)
    return found


def _purpose(directive: Directive) -> object:
    """A setting counts as taken over whatever its new value is. Another line must be the same."""
    what = directive.setting[0] if directive.setting else (directive.kind, directive.words)
    return what, tuple((each.kind, each.words) for each in directive.scope)


def rules_on(directives: Iterable[Directive], version: str) -> list[str]:
    """The kinds of line that apply on that PHP and that only Apache can follow."""
    modules = modules_on(version)
    rules = (each for each in directives if not (each.setting or each.failing(modules)))
    return list(dict.fromkeys(each.name for each in rules if each.kind != "rewriteengine"))
