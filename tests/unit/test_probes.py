"""What tells one PHP build from another."""

from pipeline.runtime import probes


def test_a_builds_identity_does_not_depend_on_the_order_of_its_libraries():
    facts = b"version=7.4.1\nextension=Core\nextension_dir=/x\n"
    builds = [
        probes.described(facts + files, "php", None)
        for files in (b"file=a\nfile=b", b"file=b\nfile=a")
    ]
    assert builds[0] == builds[1]
