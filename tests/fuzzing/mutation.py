"""Small changes to bytes, to JSON and to the JSON within its strings. A seed always gives the same."""

import json
from contextlib import suppress
from copy import deepcopy

ODD_TEXTS = [
    *("", " ", "\0", "\\", "\\N", '\\"', "'", '"', "\t", "\n", "\r", "\u2028", "%s", "{p0:String}", "]", "}"),
    *(
        "\ud83d",
        "\\ud83d",
        "\\u0000",
        "\\u",
        "İ",
        "ß",
        "退",
        "😀",
        "e\u0301",
        "²",
        "C:\\temp\\new",
        "x" * 600,
    ),
    *("0", "-1", "1e400", "1e-400", "NaN", "0x1f", "1_0", "9" * 30, "9" * 400, "true", "null", "[]", "{}"),
    *("0001-01-01T00:00+23:59", "9999-12-31", "data:image/png;base64,AAAA", "word, and\\n more " * 600),
]
ODD_NUMBERS = [0, 1, -1, 0.5, 2**31, 2**32, 2**63 - 1, -(2**63), 2**64, 10**400, 1e18, 1e308, 5e-324]
ODD_VALUES = [None, True, False, [], {}, [[]], [None], [{}], {"": {}}, float("nan"), float("inf")]
_PUNCTUATION = [*(bytes([byte]) for byte in b"\"'\\,;|\t\r\n[]{}:\0\xff"), b"\xff" * 8, b"\xef\xbb\xbf"]


def dumped(value):
    return json.dumps(value, ensure_ascii=False).encode(errors="backslashreplace")


def mutate_bytes(data, random):
    at, source = random.randint(0, len(data)), random.randint(0, len(data))
    new = random.choice(
        [b"", random.randbytes(1), random.choice(_PUNCTUATION), data[source : source + random.randint(1, 60)]]
    )
    return data[:at] + new + data[at + random.choice([len(new), len(new), 0, 1, 9]) :]


def places(holder):
    """Each value within it, as its container and its key or index there."""
    found, waiting = [], [holder]
    while waiting:
        if isinstance(container := waiting.pop(), dict | list):
            keys = list(container) if isinstance(container, dict) else range(len(container))
            found += [(container, key) for key in keys]
            waiting += [container[key] for key in keys]
    return found


class JsonMutator:
    """Takes the names and values that mean something to a parser from its seeds."""

    def __init__(self, documents):
        self._members = {}
        for container, key in places(list(documents)):
            if isinstance(key, str):
                self._members.setdefault(key, {})[dumped(container[key])] = container[key]
        self._members = {key: list(values.values()) for key, values in self._members.items()}
        self._names = list(self._members)

    def mutate(self, data, random):
        if random.random() < 0.9:
            with suppress(ValueError, RecursionError):
                return dumped(self._changed(json.loads(data), random))
        return mutate_bytes(data, random)

    def _changed(self, document, random):
        root = [document]
        container, key = random.choice(places(root))
        value, chance = container[key], random.random()
        if isinstance(value, str) and value[:1] in ("[", "{") and chance < 0.8:
            container[key] = self.mutate(value.encode(errors="replace"), random).decode(errors="replace")
        elif isinstance(value, dict) and chance < 0.6:
            name = random.choice(self._names)
            value[name] = self._some_value(name, random)
        elif isinstance(value, list) and chance < 0.6:
            donor = self._some_value(key, random)
            value += deepcopy(random.sample(donor, 1) if isinstance(donor, list) and donor else value[:1])
        elif isinstance(value, str) and chance < 0.3:
            at = random.randint(0, len(value))
            container[key] = value[:at] + random.choice(ODD_TEXTS) + value[at:]
        elif chance > 0.9 and container is not root:
            del container[key]
        else:
            container[key] = self._some_value(key, random)
        return root[0]

    def _some_value(self, name, random):
        known = self._members.get(name, ODD_VALUES)
        return deepcopy(random.choice(random.choice([known, known, ODD_TEXTS, ODD_NUMBERS, ODD_VALUES])))
