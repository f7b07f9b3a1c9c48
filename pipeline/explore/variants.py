"""The ways to send one action: filled in, with each option, and with odd values."""

from collections.abc import Iterator
from itertools import zip_longest
from typing import NamedTuple

from pipeline.explore import values
from pipeline.explore.action import BUTTON, CHECKBOX, FILE, HIDDEN, Action, Field

LEFT_OUT = "left out"
_MOST_OPTIONS = 60
_FEW_OPTIONS = 12  # more are data, such as countries or languages
_MOST_IDS = 4
_MOST_BUTTONS = 8


class Variant(NamedTuple):
    action: Action
    how: str = ""  # for the sequence's name
    oddity: str = ""  # the name of the odd value in it


def _typed(field: Field, value: str) -> Field:
    return field._replace(value=value, is_sent=True)


def filled(form: Action, password: str) -> Action:
    """As someone would who answers every question."""
    changes: dict[int, Field] = {}
    ticked = {each.name for each in form.fields if each.is_sent}
    for at, each in enumerate(form.fields):
        if (each.is_typed or each.kind == FILE) and not each.value:
            changes[at] = _typed(each, values.fitting(each, password))
        elif each.kind == "textarea":
            changes[at] = _typed(each, f"{each.value}\nSample")
        elif each.kind == CHECKBOX:
            if each.name not in ticked and (each.is_required or each.name.endswith("]")):
                changes[at] = _typed(each, each.value)
                ticked.add(each.name)
        elif each.options and each.kind != BUTTON and not (each.is_sent and each.value):
            changes[at] = _typed(each, next(filter(None, each.options), ""))
    return form.changed(changes)


def plain(form: Action, password: str) -> Iterator[Variant]:
    """The ways that an app is most likely to accept."""
    whole = filled(form, password)
    yield Variant(whole)
    yield Variant(form, "as it stands", "blank")
    blank = [at for at, each in enumerate(form.fields) if each.is_typed and not each.value]
    needed = [
        at
        for at, each in enumerate(form.fields)
        if each.is_required or each.kind in ("password", FILE) or at in blank[:1]
    ]
    least = form.changed({at: whole.fields[at] for at in needed})
    yield Variant(least, "with only what is required", "blank")
    buttons = [at for at, each in enumerate(form.fields) if each.kind == BUTTON]
    for pressed in [at for at in buttons if not form.fields[at].is_sent][:_MOST_BUTTONS]:
        changes = {at: form.fields[at]._replace(is_sent=at == pressed) for at in buttons}
        button = form.fields[pressed]
        yield Variant(whole.changed(changes), f"by the button {button.name} {button.value}".strip())


def options(action: Action, at: int) -> Iterator[Variant]:
    field = action.fields[at]
    others = [each for each in field.options if each != field.value or not field.is_sent]
    if field.is_typed and values.is_date(field):
        others = values.other_dates()
    elif all(each.isdigit() for each in others) and len(others) > _MOST_IDS * 2:
        others = [*others[:_MOST_IDS], others[-1]]
    for each in others[:_MOST_OPTIONS]:
        yield Variant(action.changed({at: _typed(field, each)}), f"with {field.steady_name}={each}")


def ticks(action: Action) -> Iterator[Variant]:
    for at, each in enumerate(action.fields):
        if each.kind == CHECKBOX:
            how = f"with {each.steady_name} {'off' if each.is_sent else 'on'}"
            yield Variant(action.changed({at: each._replace(is_sent=not each.is_sent)}), how)


def all_others(action: Action) -> Iterator[Variant]:
    """One request tries another choice in many fields."""
    boxes = {at: each for at, each in enumerate(action.fields) if each.kind == CHECKBOX}
    for is_on, how in ((True, "with every box ticked"), (False, "with no box ticked")):
        changes = {at: each._replace(is_sent=is_on) for at, each in boxes.items()}
        yield Variant(action.changed(changes), how)
    choices = {
        at: [option for option in each.options if option != each.value]
        for at, each in enumerate(action.fields)
        if 1 < len(each.options) <= _FEW_OPTIONS
    }
    for which, how in ((0, "first"), (-1, "last")):
        changes = {
            at: _typed(action.fields[at], rest[which]) for at, rest in choices.items() if rest
        }
        yield Variant(action.changed(changes), f"with the {how} other option of each choice")


def uploads(action: Action) -> Iterator[Variant]:
    files = {at: each for at, each in enumerate(action.fields) if each.kind == FILE}
    for name in values.uploads(next(iter(files.values()))) if files else ():
        changes = {at: _typed(each, name) for at, each in files.items()}
        yield Variant(action.changed(changes), f"with {name}", name)


def _by_sort(action: Action, is_typed: bool) -> dict[int, str]:
    return {
        at: values.sort_of(each)
        for at, each in enumerate(action.fields)
        if each.is_sent
        and each.kind != "password"
        and (each.is_typed if is_typed else each.kind == HIDDEN or each.options)
    }


def all_odd(action: Action) -> Iterator[Variant]:
    """One request tries a value in many fields. If the app takes it, it took it in each."""
    sorts = _by_sort(action, True)
    free = {
        at: sort
        for at, sort in sorts.items()
        if sort == "number" or _is_free_text(action.fields[at])
    }

    def of(sort: str) -> Iterator[Variant]:
        for name, value in values.odd(sort).items():
            changes = {at: _typed(action.fields[at], value) for at in free if free[at] == sort}
            yield Variant(action.changed(changes), f"with {name} for each {sort}", name)

    for pair in zip_longest(of("text"), of("number")):
        yield from filter(None, pair)


def _is_free_text(field: Field) -> bool:
    return "sample" in values.fitting(field).lower().split() or field.kind == "textarea"


def one_odd(action: Action, is_typed: bool) -> Iterator[Variant]:
    """Each field gets its likeliest value before any gets its second."""

    def of(at: int, sort: str) -> Iterator[Variant]:
        field = action.fields[at]
        for name, value in values.odd(sort).items():
            how = f"with {name} for {field.steady_name}"
            yield Variant(action.changed({at: _typed(field, value)}), how, name)
        without = action.changed({at: field._replace(is_sent=False)})
        yield Variant(without, f"with {field.steady_name} {LEFT_OUT}", LEFT_OUT)

    ranked = sorted(
        _by_sort(action, is_typed).items(), key=lambda each: each[1] in ("text", "word")
    )
    for row in zip_longest(*(of(at, sort) for at, sort in ranked)):
        yield from filter(None, row)
