"""Signed notes and checkpoints, in the C2SP formats signed-note and tlog-checkpoint, with Ed25519."""

from base64 import b64decode, b64encode
from dataclasses import dataclass
from hashlib import sha256
from typing import Self

from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey

from butfor.contract.integers import MAX_INT64
from butfor.proofs.errors import OtherKeyError, ProofError

_ED25519 = b"\x01"


def to_base64(data: bytes) -> str:
    return b64encode(data).decode()


def from_base64(text: str) -> bytes:
    """Only the one spelling that `to_base64` gives."""
    if to_base64(data := b64decode(text, validate=True)) != text:
        raise ValueError("not base64")
    return data


@dataclass(frozen=True, slots=True)
class PublicKey:
    name: str
    point: bytes

    @classmethod
    def parse(cls, text: str) -> Self:
        try:
            name, _, encoded = text.strip().split("+", 2)
            key = cls(name, from_base64(encoded)[1:])
            if len(key.point) == 32 and str(key) == text.strip():
                return key
        except ValueError:
            pass
        raise ProofError("That is not a ledger's key, which is the one line that `butfor ledger key` prints.")

    @property
    def id(self) -> bytes:
        return sha256(f"{self.name}\n".encode() + _ED25519 + self.point).digest()[:4]

    def __str__(self) -> str:
        return f"{self.name}+{self.id.hex()}+{to_base64(_ED25519 + self.point)}"

    def open(self, note: str, what: str) -> str:
        """The text of a note that this key signed. Others' signatures, such as a witness's, are passed by."""
        text, gap, signatures = note.rpartition("\n\n")
        try:
            message = f"{text}\n".encode()
            signed = [line.removeprefix("— ").split(" ") for line in signatures.split("\n")[:-1]]
            by_signer = {(name, from_base64(data)[:4]): from_base64(data)[4:] for name, data in signed}
        except ValueError:
            by_signer = {}
        if not (gap and by_signer and signatures.startswith("— ") and signatures.endswith("\n")):
            raise ProofError(f"{what} is not a signed note.")
        if (signature := by_signer.get((self.name, self.id))) is None:
            name, key_id = next(iter(by_signer))
            raise OtherKeyError(
                f"{what} is signed by another key: {name[:80]}+{key_id.hex()}, "
                f"not {self.name}+{self.id.hex()}."
            )
        try:
            Ed25519PublicKey.from_public_bytes(self.point).verify(signature, message)
        except InvalidSignature:
            raise ProofError(f"{what} was changed after it was signed.") from None
        return f"{text}\n"


class Signer:
    def __init__(self, name: str, seed: bytes) -> None:
        self._private = Ed25519PrivateKey.from_private_bytes(seed)
        self.public = PublicKey(name, self._private.public_key().public_bytes_raw())

    def sign(self, text: str) -> str:
        signature = to_base64(self.public.id + self._private.sign(text.encode()))
        return f"{text}\n— {self.public.name} {signature}\n"


@dataclass(frozen=True, slots=True)
class Checkpoint:
    origin: str  # which log
    size: int
    root: bytes
    disowned: range = range(0)  # leaves that the server found changed or added behind its back

    @classmethod
    def open(cls, note: str, key: PublicKey, what: str = "The checkpoint") -> Self:
        try:
            origin, size, root, extension, *_ = key.open(note, what).split("\n")
            word, *bounds = extension.split(" ")
            start, stop = map(int, bounds) if word == "disowned" else (0, 0)
            checkpoint = cls(origin, int(size), from_base64(root), range(start, stop))
            if note.startswith(str(checkpoint)) and 0 <= checkpoint.size <= MAX_INT64:
                return checkpoint
        except ValueError:
            pass
        raise ProofError(f"{what} is signed, but is not a checkpoint.")

    def __str__(self) -> str:
        extension = f"disowned {self.disowned.start} {self.disowned.stop}\n" if self.disowned else ""
        return f"{self.origin}\n{self.size}\n{to_base64(self.root)}\n{extension}"
