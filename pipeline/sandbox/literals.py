"""Values, spelled for php.ini and for PHP source."""

import re

# php.ini evaluates these only when they stand unquoted.
_INI_EXPRESSION = re.compile(r"(?i:on|off|yes|no|true|false)|(?=.*\bE_[A-Z])[A-Z_\d&|~^!() ]+")


def ini(value: str) -> str:
    if _INI_EXPRESSION.fullmatch(value):
        return value
    return '"' + re.sub(r'[\\"]|\$(?=\{)', r"\\\g<0>", value) + '"'


def php(value: object) -> str:
    if isinstance(value, dict):
        pairs = (f"{php(key)} => {php(item)}" for key, item in value.items())
        return f"array({', '.join(pairs)})"
    if isinstance(value, list):
        return f"array({', '.join(map(php, value))})"
    return "'" + re.sub(r"[\\']", r"\\\g<0>", str(value)) + "'"
