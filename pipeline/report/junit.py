"""JUnit XML, with one case a request."""

from collections import defaultdict
from pathlib import Path
from xml.etree import ElementTree
from xml.etree.ElementTree import Element, SubElement

from pipeline import atomic
from pipeline.compare.verdict import Verdict
from pipeline.console import count, printable
from pipeline.recording.model import short
from pipeline.report import sentences, work


def write(path: Path, verdict: Verdict) -> None:
    broken, off = len(verdict.broken), verdict.context.not_sent.requests
    cases = len(verdict.titles) + broken + bool(off) + verdict.partial
    suite = _suite(short(verdict.php), cases, len(verdict.differences) + broken + verdict.partial)
    differences = {each.number: each for each in (*verdict.differences, *verdict.accepted)}
    titles = defaultdict(list)
    for group in verdict.groups:
        for number in group.marks:
            titles[number].append(group.title)
    for number, (sequence, label) in verdict.titles.items():
        name = printable(f"{number:02d} {label}")
        case = SubElement(suite, "testcase", classname=printable(sequence), name=name)
        if number in titles:
            commands = f"{work.repeat(verdict, number)}\n{work.browse(verdict, number)}"
            text = f"{sentences.plain(differences[number])}\n\n{commands}"
            _fail(case, "; ".join(titles[number]), text)
        elif number in differences:
            reason = differences[number].reason
            SubElement(case, "system-out").text = printable(f"Accepted: {reason}")
    for found in verdict.broken:
        place = f"{found.error.file}:{found.error.line}"
        case = SubElement(suite, "testcase", classname="broken code", name=place)
        _fail(case, found.error.message, "\n".join(sentences.cause(found)))
    if verdict.partial:
        case = SubElement(suite, "testcase", classname="hop", name="the whole replay")
        _fail(case, "Only some of the requests were replayed.", sentences.headline(verdict))
    if off:
        case = SubElement(suite, "testcase", classname="not sent", name=count(off, "request"))
        SubElement(case, "skipped", message="switched off with `skip`")
    _save(path, suite)


def write_failure(path: Path, version: str, message: str) -> None:
    suite = _suite(version, 1, 1)
    case = SubElement(suite, "testcase", classname="hop", name="before the replay")
    _fail(case, message.partition("\n")[0], message)
    _save(path, suite)


def _fail(case: Element, title: str, text: str) -> None:
    SubElement(case, "failure", message=printable(title)).text = printable(text)


def _suite(version: str, tests: int, failures: int) -> Element:
    counts = {"tests": str(tests), "failures": str(failures), "errors": "0"}
    return Element("testsuite", {"name": f"hopgate PHP {version}", **counts})


def _save(path: Path, suite: Element) -> None:
    root = Element("testsuites", suite.attrib)
    root.append(suite)
    ElementTree.indent(root)
    atomic.write(path, ElementTree.tostring(root, "utf-8", xml_declaration=True))
