"""The files that people hand to the command line: imports, datasets and bundles."""

import gzip
import json
from dataclasses import replace
from types import SimpleNamespace

from fuzzing.mutation import JsonMutator, dumped, mutate_bytes
from fuzzing.target import DATA, Target

from butfor.client import ButforError
from butfor.datasets.errors import CaseFileError
from butfor.datasets.reading import parse_cases
from butfor.importing import Importer
from butfor.proofs import bundle
from butfor.proofs.errors import ProofError
from butfor.proofs.notes import PublicKey, Signer
from butfor.proofs.timestamps import parse_authorities, stamped_at
from butfor.proofs.verification import members, verify
from butfor.server import otlp

_CALL = {"id": "c1", "type": "function", "function": {"name": "refund", "arguments": '{"order": 1}'}}
_BLOCKS = [
    {"type": "thinking", "thinking": "Look it up."},
    {"type": "text", "text": "One moment."},
    {"type": "tool_use", "id": "c1", "name": "refund", "input": {"order": 1}},
]
_USAGE = {"input_tokens": 5, "cache_read_input_tokens": 2, "prompt_tokens_details": {"cached_tokens": 1}}
_ASKED = {"role": "user", "content": "Refund it.", "timestamp": "2026-03-01T12:00:00Z"}
_TRANSCRIPTS = [
    [
        _ASKED,
        {"role": "assistant", "tool_calls": [_CALL]},
        {"role": "tool", "tool_call_id": "c1", "error": "x"},
    ],
    {
        "system": "Be brief.",
        "metadata": {"user_id": "ann", "score": 0.5},
        "messages": [
            {"type": "assistant", "message": {"role": "assistant", "id": "m", "content": _BLOCKS}},
            {
                "role": "user",
                "content": [{"type": "tool_result", "tool_use_id": "c1", "content": _BLOCKS[1:2]}],
            },
        ],
    },
    {
        "request": {"model": "big", "input": [_ASKED], "tools": [_CALL]},
        "response": {"output": [{"type": "function_call", "call_id": "c1", "name": "f"}], "usage": _USAGE},
    },
    [{"type": "function_call", "name": "f"}, {"type": "function_call_output", "call_id": "", "output": "ok"}],
    {
        "conversations": [
            {"messages": [_ASKED], "choices": [{"message": {"role": "assistant", "refusal": "No"}}]}
        ]
    },
    [
        {"role": "assistant", "parts": [{"type": "tool_call", "id": "c1", "name": "f", "arguments": {}}]},
        {"role": "user", "parts": [{"type": "tool_call_response", "id": "c1", "response": "ok"}]},
    ],
]


class Decoding:
    """Takes a server's place, with the server's own decoder."""

    imports = SimpleNamespace(starts=lambda _: {})

    def __init__(self):
        self.records, self.refusals = [], []

    def send_otlp(self, signal, body, content_type):
        decode = otlp.decode_traces if signal == "traces" else otlp.decode_logs
        try:
            decoded = decode(body, otlp.Encoding(content_type))
        except otlp.Malformed as error:
            self.refusals.append(str(error))
            raise ButforError(str(error), 400) from None
        self.records += decoded.records
        self.refusals += [rejection.reason for rejection in decoded.rejections]
        return len(decoded.rejections), "refused"


def run_import(path, data):
    path.write_bytes(data)
    importer = Importer(server := Decoding())
    importer.add(path)
    return importer.finish(), server


class Imports(Target):
    """What is not imported is refused in words, and what is counted has reached the server."""

    def __init__(self, stores, folder):
        super().__init__(stores, folder)
        span = {"traceId": "ab" * 16, "spanId": "cd" * 8, "name": "run", "startTimeUnixNano": "1"}
        request = {"resourceSpans": [{"resource": {}, "scopeSpans": [{"scope": {}, "spans": [span]}]}]}
        documents = [*_TRANSCRIPTS, {"result": request}]
        protobuf = (DATA / "golden/anthropic-native/traces-001.pb").read_bytes()
        lines = b"\n".join(map(dumped, [{"type": "summary"}, *_TRANSCRIPTS[0], request]))
        self.seeds = [*map(dumped, documents), lines, gzip.compress(lines, mtime=0), protobuf]
        self.seeds.append(len(protobuf).to_bytes(4) + protobuf)
        self.mutate = JsonMutator(documents).mutate

    def check(self, data):
        report, server = run_import(self.folder / "import", data)
        assert all(refusal.reason for refusal in report.refusals)
        assert report.refused or report.spans + report.log_records == len(server.records)
        return bool(server.records)


class Datasets(Target):
    """Cases are refused in words, or are read back as the same ones once they are written."""

    def __init__(self, stores, folder):
        super().__init__(stores, folder)
        criteria = [
            {"type": "allowed_tools", "tools": ["search"]},
            {"type": "no_error"},
        ]
        recording = {"steps": [{"kind": "tool", "name": "find", "input": {"a": 1}, "output": "ok"}]}
        documents = [
            {"id": 1, "input": {"q": "a"}, "expected": "b", "criteria": criteria, "recording": recording},
            {
                "data": [
                    {"question": "a", "answer": "b", "metadata": {"tag": 1}, "source_trace_id": "ab" * 16}
                ]
            },
            [{"conversations": [{"from": "human", "value": "a"}, {"from": "gpt", "value": "b"}]}],
            {"messages": [_ASKED, {"role": "assistant", "content": "Done.", "weight": 1}]},
            {"input": {"0": "a", "1": "b"}, "expected": {"0": "c", "1": "d"}},
        ]
        tables = [
            'Cases\n\nid;Input;expected;criteria\n1;"a;""b""";{\'a\': 1+2j};[]\n2;b;{\'a\': (1,)};\n',
            'id,input.q,input.n,metadata\r\n"""a""","""b""",1,"{""c"": 1}"\r\n',
            "```\n| question | answer |\n|---|---|\n| a | b |\n```\n",
        ]
        self.seeds = [*map(dumped, documents), *map(str.encode, tables), tables[0].encode("utf-16")]
        self.mutate = JsonMutator(documents).mutate

    def check(self, data):
        try:
            lines = [case.to_line() for case in parse_cases(data)]
        except CaseFileError as error:
            assert str(error)
            return False
        again = parse_cases("".join(lines).encode(errors="backslashreplace"))
        assert [case.to_line() for case in again] == lines
        return True


class KeptBundle:
    """As a server once made it, and signed anew by someone who has a key but cannot change the log."""

    def __init__(self):
        self.files, _ = bundle.read(DATA / "evidence/bundle")
        self.files = dict(sorted(self.files.items()))
        self.key = PublicKey.parse((DATA / "evidence/ledger.key").read_text())
        self.authorities = parse_authorities((DATA / "evidence/authority.pem").read_bytes())
        self.evidence = {name: data for name, data in self.files.items() if name.startswith(bundle.EVIDENCE)}
        self._signer = Signer(self.key.name, bytes(32))
        self._about = json.loads(self.key.open(self.files[bundle.MANIFEST].decode(), "").partition("\n")[2])
        checkpoint = self.key.open(self.files[bundle.CHECKPOINT].decode(), "")
        self._checkpoint = self._signer.sign(checkpoint).encode()

    def verify_signed_anew(self, files):
        files = files | {bundle.CHECKPOINT: self._checkpoint}
        manifest = self._signer.sign(bundle.manifest(self._about, files)).encode()
        return verify(files | {bundle.MANIFEST: manifest}, self._signer.public)


class Bundles(Target):
    """Nothing signed or sealed verifies once it is changed. An input is a name, a line break and a file."""

    def __init__(self, stores, folder):
        super().__init__(stores, folder)
        kept = self._kept = KeptBundle()
        self._records = {record.index: record for record in kept.verify_signed_anew(kept.evidence).records}
        parts = kept.files | {"zip": bundle.zipped(kept.files)}
        self.seeds = [name.encode() + b"\n" + data for name, data in parts.items()]
        self.seeds += self.seeds[-1:] * 3
        self._mutator = JsonMutator(map(json.loads, kept.evidence.values()))

    def mutate(self, data, random):
        name, _, content = data.partition(b"\n")
        if name == b"zip" and random.random() < 0.5:  # its directory stands at the end
            return name + b"\n" + content[:-300] + mutate_bytes(content[-300:], random)
        return name + b"\n" + self._mutator.mutate(content, random)

    def check(self, data):
        name, _, content = data.partition(b"\n")
        name, kept = name.decode(errors="replace"), self._kept
        try:
            if name.endswith(".tsr") and name in kept.files:
                self._check_timestamp(name, content)
            elif name in kept.evidence:
                return self._check_record(name, content)
            files = kept.files | {name: content}
            if name == "zip":
                (path := self.folder / "bundle.zip").write_bytes(content)
                files, _ = bundle.read(path)
        except ProofError:
            return False
        is_whole = not verify(files, kept.key).problems
        assert is_whole == (files == kept.files)
        return is_whole

    def _check_timestamp(self, name, reply):
        message = self._kept.files[name.replace(".tsr", ".txt")]
        stamped_at(reply, message)
        assert stamped_at(reply, message, self._kept.authorities) == stamped_at(
            self._kept.files[name], message
        )

    def _check_record(self, name, content):
        result = self._kept.verify_signed_anew({name: content})
        for record in result.records:
            sealed = self._records[record.index]
            assert type(record.index) is int and record == replace(sealed, file=name)
            shown, original = members(content), members(self._kept.evidence[sealed.file])
            assert all(shown[part] == original[part] for part in shown.keys() - {"proof", "received_at"})
        return not result.problems
