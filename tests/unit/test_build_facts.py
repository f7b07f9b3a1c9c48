"""What describes the PHP build is no difference, and what only looks like it is one."""

import pytest

from pipeline.compare.build import BuildFacts
from pipeline.compare.view import Part


def set_aside(text, old, new, versions=("7.4.33", "8.2.7")):
    """How many values, or None if a difference is left."""
    a, b = ((Part("body", text.replace("#", each).encode()),) for each in (old, new))
    a, b, times = BuildFacts(*versions).set_aside(a, b)
    return times if a == b else None


@pytest.mark.parametrize(
    ("text", "old", "new"),
    [
        ("Running on #.", "7.4.33", "8.2.7"),
        ("<dt>PHP version</dt>\n<dd>#</dd>", "7.4", "8.2"),
        ('{"id": #}', "70433", "80207"),
        ("Zend Engine v#", "3.4.0", "4.2.7"),
        ("Peak memory: #", "2.5 MB", "980 KB"),
        ("<th>Memory usage</th>\n<td># MB</td>", "2", "4"),
        ('"memoryUsage": #,', "398456", "412000"),
        ("Used # KB of memory", "1,024", "990"),
        ("x-memory: #", "2097152", "4194304"),
        ("Page generated in # seconds.", "0.0123", "0.4"),
        ("12 queries in #ms", "0", "1"),
        ('"time": #,', "1.2e-5", "0.00013"),
        ("x-runtime: #", "0.000123", "0.0002"),
        ("(# s)", "0,001", "0,002"),
    ],
)
def test_a_fact_of_the_build_is_set_aside_and_counted(text, old, new):
    assert set_aside(text, old, new) == 1


@pytest.mark.parametrize(
    ("text", "old", "new"),
    [
        ("Rating: #", "7.4", "8.2"),
        ("PHP #", "7.4.33", "Array"),
        ("PHP #", "7.4.33", "7.4.32"),
        ("Memory: #", "8 GB", "16 GB"),
        ("Memory limit: #", "128M", "64M"),
        ("Memory usage: # MB", "2", "0"),
        ("Memory cards sold: #", "12", "13"),
        ("Memory usage: 2 MB. Upload: # MB", "2", "8"),
        ("Took # seconds", "5", "0"),
        ("Lap: # s", "0.52", "0.5"),
        ("Processed # orders", "0", "1"),
        ("Interest: #", "0.0012", "0.0013"),
        ("Processing fee: #", "0.005", "0.006"),
        ("Generated in 0.01 s, total #", "0.10", "0.11"),
    ],
)
def test_other_numbers_are_differences(text, old, new):
    assert set_aside(text, old, new) is None


def test_a_version_may_have_a_suffix_and_be_serialized():
    old, new = versions = ("7.4.3-4ubuntu2", "8.2.7")
    assert set_aside("#", f's:14:"{old}"', f's:5:"{new}"', versions) == 2
