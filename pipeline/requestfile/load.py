"""Reads a request file and all that belongs to it."""

import json
import os
from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar
from urllib.parse import quote, quote_plus

from pipeline import assets, content, pattern, userfile
from pipeline.errors import HopgateError
from pipeline.proxy import har, mocks
from pipeline.proxy.har import Entry
from pipeline.proxy.mocks import Mock
from pipeline.requestfile import checks, dumps, jsonnet, model
from pipeline.requestfile.outline import (
    ACCEPTED,
    LEARNED,
    Accepted,
    Comparison,
    DeadCode,
    Normalizer,
    NotSent,
    Outline,
    additions,
)
from pipeline.requestfile.request import Request, Sequence, unnamed
from pipeline.requestfile.section import Section
from pipeline.workspace.sealed import digest
from pipeline.workspace.state import content_stamp

T = TypeVar("T", bound=Section)
_SENT = Request.model_fields.keys() - {
    "name",
    "capture",
    "expect",
    "secret",
    "timeout",
    "skip",
    "todo",
}
_JSON_VALUE = r'("(?:[^"\\]|\\.)*+"|[\[{](?:[^"\[\]{}]++|(?1))*+[\]}])|[^\s,\[\]{}]+'


@dataclass
class RequestFile:
    """A checked request file. The files that it names are read once, when first needed."""

    path: Path
    contents: model.Contents
    stamps: dict[bytes, str]

    def _watched(self, path: Path) -> Path:
        self.stamps.setdefault(os.fsencode(path), content_stamp(path))
        return path

    @cached_property
    def sequences(self) -> list[Sequence]:
        return [sequence for _, sequence in self.contents.numbered()]

    @cached_property
    def requests(self) -> list[Request]:
        return [request for sequence in self.sequences for request in sequence.requests]

    @cached_property
    def ids(self) -> list[str]:
        """Each request's. It stays the same when other requests or sequences are added."""
        seen: Counter[str] = Counter()
        found = []
        for position, sequence in self.contents.numbered():
            # The name of a sequence that has none is its number, which moves.
            name = None if sequence.name == unnamed(position) else sequence.name
            for request in sequence.requests:
                sent = digest(name, json.dumps(_stated(request, _SENT), sort_keys=True))
                seen[sent] += 1
                found.append(digest(sent, seen[sent])[:12])
        return found

    @cached_property
    def uploads(self) -> dict[str, bytes]:
        found = {}
        files = (file for each in self.requests for file in each.files.values())
        for name in {file.path for file in files if file and file.path}:
            path = self._watched(self.path.parent / name)
            if not path.is_file() or path.stat().st_size > content.BODY_LIMIT:
                raise HopgateError(
                    f'{self.path}: the upload "{name}" is not a file of at most '
                    f"{content.BODY_LIMIT >> 20} MB beside the request file. Correct its path."
                )
            found[name] = path.read_bytes()
        return found

    @cached_property
    def recorded_calls(self) -> list[Entry]:
        entries: list[Entry] = []
        for name in self.contents.serve.outbound.har:
            path = self._watched(self.path.parent / name)
            if not path.exists():
                raise HopgateError(
                    f"{self.path}: serve.outbound.har names {path}, which does not exist. "
                    "Record it with `hopgate replay:outbound --hosts HOST`."
                )
            entries += har.read(path, self._watched).entries
        return entries

    @cached_property
    def mocks(self) -> list[Mock]:
        if not (name := self.contents.serve.outbound.mocks):
            return []
        return mocks.read(self._watched(self.path.parent / name))

    @cached_property
    def dumps(self) -> dict[str, dumps.Dump]:
        return dumps.named(self.contents.serve.services, self.path, self._watched)

    def _optional(self, kind: type[T], path: Path) -> T:
        exists = self._watched(path).exists()
        return (
            userfile.checked(kind, userfile.read_toml(path), path)
            if exists
            else kind.model_construct()
        )

    def comparison(self, app: Path) -> Comparison:
        learned = self._optional(model.LearnedFile, app / LEARNED)
        normalizers = [*self.contents.normalize, *learned.normalize]
        compare = self.contents.compare
        return Comparison(
            (*_ignored_fields(self.contents.serve.outbound.ignore), *expand(normalizers)),
            compare.whitespace != "exact",
            compare.json_ != "exact",
            tuple(name.lower() for name in compare.headers),
            tuple(compare.ignore_cookies),
            "all" if compare.errors is True else compare.errors or "fatal",
            tuple(self.contents.effects.ignore),
            switched_off=tuple((each.id, each.why) for each in learned.switched_off),
        )

    def require_requests(self) -> None:
        if not self.requests:
            raise HopgateError(
                f"{self.path} has no request to send. Add one, or draft some with "
                "`hopgate replay:init --crawl`."
            )

    def outline(self, app: Path) -> Outline:
        reviewed, off = (
            self._optional(model.AcceptedFile, app / ACCEPTED),
            self.contents.switched_off(),
        )
        serve = self.contents.serve
        return Outline(
            fingerprint=self.fingerprint,
            serving=self._serving,
            count=len(self.requests),
            after={str(each.name): each.after for each in self.sequences if each.after},
            has_setup=bool(serve.setup),
            server=serve.server,
            fixtures=serve.fixtures,
            service_images=[service.image for service in serve.services],
            clock=serve.clock,
            comparison=self.comparison(app),
            accepted=[
                Accepted(**each.model_dump(exclude={"change", "marks"}), marks=tuple(each.marks))
                for each in reviewed.accepted
            ],
            dead_code=[DeadCode(each.path, each.reason) for each in reviewed.dead_code],
            not_sent=NotSent(len(off), sum(each.method != "GET" for each in off)),
            stamps=self.stamps,
            dumps=[os.fsencode(dump.path) for dump in self.dumps.values()],
            found_by={str(each.name): each.found_by for each in self.sequences if each.found_by},
            odd=[str(each.name) for each in self.sequences if each.odd_values],
        )

    # Saved recordings hold the fingerprint, so it leaves out every default: a key that a later
    # release adds must not change it.
    @cached_property
    def _serving(self) -> str:
        serve = _stated(self.contents.serve)
        for key in ("env", "ini"):
            serve[key] = sorted(serve.get(key, {}).items())
        calls = [entry.digest() for entry in self.recorded_calls]
        loaded = [dump.digest for dump in self.dumps.values()]
        return digest(json.dumps(serve), calls, [_stated(mock) for mock in self.mocks], *loaded)

    @cached_property
    def fingerprint(self) -> str:
        sequences = [
            [each.name, each.after, [[_stated(r), r.has_json] for r in each.requests]]
            + ["fresh"] * each.fresh
            + [each.headers] * bool(each.headers)
            for each in self.sequences
        ]
        rest = _stated(self.contents, {"defaults", "effects", "allow_weak_baseline"})
        # Like a normalizer, `effects.ignore` bears on the comparison alone.
        if rest.get("effects", {}).pop("ignore", None) and not rest["effects"]:
            del rest["effects"]
        return digest(self._serving, json.dumps([sequences, rest]), sorted(self.uploads.items()))


def _stated(part: Any, keys: set[str] | None = None) -> dict[str, Any]:
    stated: dict[str, Any] = part.model_dump(exclude_defaults=True, by_alias=True, include=keys)
    return stated


def expand(normalizers: list[model.NormalizerEntry]) -> list[Normalizer]:
    expanded = []
    for each in normalizers:
        only = tuple(each.requests)
        if each.preset is None:
            text, field = each.pattern or "", tuple(each.field or ())
            name = each.name or text or ".".join(field) or "image"
            how = each.random, each.sort or "", each.image
            expanded.append(Normalizer(name, text, each.replace, each.in_, only, field, *how))
        else:
            name = each.preset.lower()
            for part in assets.table("presets")[name]:
                expanded.append(Normalizer(name, part["pattern"], part["replace"], "preset", only))
    return expanded


def _ignored_fields(names: list[str]) -> list[Normalizer]:
    """A field too volatile to match a call on is too volatile to compare."""
    if not names:
        return []
    field = "|".join(pattern.literal(name.encode()) for name in names)
    spellings = {escape(name, safe="") for name in names for escape in (quote, quote_plus)}
    encoded = "|".join(pattern.literal(each.encode()) for each in sorted(spellings))
    return [
        Normalizer("serve.outbound.ignore", shape, "<IGNORED>", "calls")
        for shape in (
            rf"(?m)(?:^|[?&])(?:{field}|{encoded})=\K[^&\s]*",
            rf'"(?:{field})"\s*:\s*\K(?:{_JSON_VALUE})',
            rf"<(?:[\w.-]+:)?(?:{field})(?:\s[^<>]*)?>\K[^<]*",
            rf'name="(?:{field})"[^\r]*\r\n(?:.+\r\n)*?\r\n\K[^\r]*',
            rf"(?mi)^(?:{field}): \K.*",
        )
    ]


def read(path: Path) -> tuple[Any, dict[bytes, str]]:
    """The raw data of a request file and its additions, and the marks of the files read."""
    stamps: dict[bytes, str] = {}

    def one(file: Path) -> Any:
        stamps[os.fsencode(file)] = content_stamp(file)
        if not file.suffix.lower().endswith("sonnet"):
            return userfile.read_json(file)
        value, imports = jsonnet.evaluate(file)
        stamps.update({os.fsencode(each): content_stamp(each) for each in imports})
        return value

    data = one(path)
    for addition in additions(path):
        more = one(addition)
        todos = [problem for problem in checks.problems(more) if checks.TODO in problem]
        contents = userfile.checked(model.Contents, more, addition, todos)
        others = more.keys() - {"sequences", "defaults"}
        if not contents.sequences or any(not key.startswith("$") for key in others):
            raise HopgateError(
                f'{addition} may hold "sequences" and their "defaults" only. '
                f"Move the rest to {path}."
            )
        if isinstance(data, dict) and isinstance(data.setdefault("sequences", []), list):
            is_crawl = addition.name.startswith(f"{path.stem}.crawl")
            found_by = {"found_by": "crawl"} if is_crawl else {}
            data["sequences"] += [found_by | each for each in more["sequences"]]
            headers = contents.defaults.headers
            for request in (each for part in more["sequences"] for each in part["requests"]):
                if headers and "run" not in request:
                    request["headers"] = headers | request.get("headers", {})
    return data, stamps


def check(path: Path, data: Any, stamps: dict[bytes, str]) -> RequestFile:
    file = userfile.checked(model.Contents, data, path, list(checks.problems(data)))
    return RequestFile(path, file, stamps)
