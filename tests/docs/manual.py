"""The manual's pages, as GitHub shows them."""

import re
import shlex
from collections import Counter
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path

from markdown_it import MarkdownIt

ROOT = Path(__file__).parents[2]
GENERATED = ("cli-reference", "settings")
_MARKDOWN = MarkdownIt().enable("table")


@dataclass(frozen=True)
class Sample:
    place: str
    language: str
    text: str
    example: str | None  # the file that a comment above it says that it is from

    @property
    def file_name(self):
        """From a comment on its first line."""
        return (found := re.match(r"# (\S+\.\w+)\n", self.text)) and found[1]

    def lines(self):
        """Of a shell sample, what one types."""
        lines = self.text.replace("\\\n", " ").splitlines()
        return [line[2:] for line in lines if line.startswith("$ ")] if self.language == "console" else lines


class Page:
    def __init__(self, path):
        self.path, self.name, self.text = path, path.stem, path.read_text()
        self.samples, self.links, self.code, self.anchors = [], [], [], set()
        blocks, seen = _MARKDOWN.parse(self.text), Counter()
        for before, block in zip([blocks[-1], *blocks], blocks, strict=False):
            if block.type in ("fence", "code_block"):
                source = before.type == "html_block" and re.fullmatch(
                    r"<!-- from (\S+) -->\n", before.content
                )
                place = f"{path.relative_to(ROOT)}:{block.map[0] + 1}"
                self.samples.append(Sample(place, block.info, block.content, source[1] if source else None))
            parts = block.children or ()
            self.links += [part.attrs[key] for part in parts for key in ("href", "src") if key in part.attrs]
            self.code += [part.content for part in parts if part.type == "code_inline"]
            if before.type == "heading_open":
                words = "".join(part.content for part in parts).lower()
                anchor = re.sub(r"[^\w\- ]", "", words).replace(" ", "-")
                self.anchors.add(f"{anchor}-{seen[anchor]}" if seen[anchor] else anchor)
                seen[anchor] += 1

    def __repr__(self):
        return str(self.path.relative_to(ROOT))

    def shell_lines(self):
        return [line for one in self.samples if one.language in ("sh", "console") for line in one.lines()]


@dataclass(frozen=True)
class Call:
    arguments: list[str]
    output: str | None  # the file after `>`


def calls_of(program, line):
    """Each call of the program in a line of shell, but for those in a `$(…)` within quotation marks."""
    if not re.search(rf"\b{program}\b", line):
        return
    words = shlex.shlex(line, posix=True, punctuation_chars=True)
    words.whitespace_split = True
    for _, group in groupby(words, lambda word: word in ("|", "||", "&", "&&", ";", "(", ")")):
        command = list(group)
        while command and re.match(r"[A-Z_]+=", command[0]):
            del command[0]
        if command[:1] == [program]:
            is_saved = command[-2:-1] == [">"]
            yield Call(command[1:-2], command[-1]) if is_saved else Call(command[1:], None)


_PATHS = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")), *sorted(ROOT.glob("examples/*/README.md"))]
PAGES = [Page(path) for path in _PATHS]
WRITTEN = [page for page in PAGES if page.name not in GENERATED]
