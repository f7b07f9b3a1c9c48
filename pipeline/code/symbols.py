"""The names that a PHP build comes with."""

import msgspec

from pipeline.errors import Unavailable


class Symbols(msgspec.Struct, frozen=True):
    """Each field is names joined by spaces, which loads faster than a list of thousands."""

    functions: str = ""
    classes: str = ""  # and interfaces
    constants: str = ""
    extensions: str = ""  # with a hyphen for each space in a name


def parse(output: bytes) -> Symbols:
    """Reads what php/symbols.php printed. Other lines, such as startup warnings, are skipped."""
    text = output.decode(errors="replace")
    whole_lines = text.split("\n")[:-1]
    found = dict(line.split("=", 1) for line in whole_lines if "=" in line)
    if not all(found.get(kind) for kind in Symbols.__struct_fields__):
        raise Unavailable(
            "PHP did not list its functions, classes and constants. Check that it runs on the "
            f"command line. It printed: {text[-300:].strip() or 'nothing'}"
        )
    return Symbols(*(found[kind] for kind in Symbols.__struct_fields__))
