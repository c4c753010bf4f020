"""What every run must record, described from good runs. `docs/contract-tests.md` has the format."""

from importlib.util import find_spec

if not (find_spec("msgspec") and find_spec("orjson")):
    raise ImportError("Contract tests need Butfor to be installed with its `contract` extra.")

from butfor.golden.checking import check
from butfor.golden.describing import accepted, describe, widened
from butfor.golden.files import read_contract, write_contract
from butfor.golden.in_process import Watch, watch
from butfor.golden.in_process import watching as watching
from butfor.golden.model import Breach, Contract, ContractError, Identity, Outcome, Step
from butfor.golden.recording import Recording

__all__ = [
    "Breach",
    "Contract",
    "ContractError",
    "Identity",
    "Outcome",
    "Recording",
    "Step",
    "Watch",
    "accepted",
    "check",
    "describe",
    "read_contract",
    "watch",
    "widened",
    "write_contract",
]
