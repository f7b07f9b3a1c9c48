"""Judges made-up answers, with no PHP."""

from pipeline.compare import acceptances
from pipeline.compare.explained import Explained
from pipeline.compare.judge import Judge
from pipeline.compare.verdict import Context, Noise
from pipeline.recording.model import HOLDS, Answer, Summary
from pipeline.requestfile.outline import Comparison, NotSent, Outline

EXACT = Comparison(fold_whitespace=False, json_by_value=False)


def answer(number, given):
    """`given` is a body, or the fields of an answer."""
    fields = {"status": 200, "sequence": "s"} | (
        given if isinstance(given, dict) else {"body": given}
    )
    body = fields.pop("body", "")
    body = body.encode() if isinstance(body, str) else body
    return Answer(number, name="", request=f"GET /{number}", id=f"id{number}", body=body, **fields)


def judged(pairs, accepted=(), *, code="", php="8.1.0", old=None, new=None, **more):
    def summary(version, fields):
        return Summary("", version, "native", [], 0, 0, "", ["a.php"], holds=HOLDS, **fields or {})

    context, explained = more.pop("context", Context()), more.pop("explained", Explained())
    noise = Noise(more.pop("noise", {}), [])
    outline = Outline(
        **{"fingerprint": "", "serving": "", "count": len(pairs), "after": {}, "has_setup": False}
        | {"server": "", "fixtures": [], "service_images": [], "clock": True, "comparison": EXACT}
        | {"accepted": list(accepted), "dead_code": [], "not_sent": NotSent(), "stamps": {}}
        | more
    )
    judge = Judge(summary("7.4.0", old), summary(php, new), outline, lambda _: code.encode())
    for number, (was, now) in enumerate(pairs, 1):
        judge.see(answer(number, was), answer(number, now))
    return judge.verdict(context, noise, explained)


def accepting(verdict, *groups, php="8.1"):
    """The entries that `replay:accept` makes, one command for each group."""
    answers = {each.number: each for each in verdict.differences}
    return [
        acceptances.entry(answers[number], marks, php, "fine", "salt")
        for group in groups
        for number, marks in group.marks.items()
    ]


def titles(verdict):
    return [(group.title, group.numbers) for group in verdict.groups]
