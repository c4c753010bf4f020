"""What every run must record, described from good runs. `docs/contract-tests.md` has the format."""

from importlib.util import find_spec

if not (find_spec("msgspec") and find_spec("orjson")):
    raise ImportError("Contract tests need Butfor to be installed with its `contract` extra.")

from butfor.contract_tests.checking import check
from butfor.contract_tests.describing import accepted, describe, widened
from butfor.contract_tests.files import read_contract, write_contract
from butfor.contract_tests.in_process import Watch, watch
from butfor.contract_tests.in_process import watching as watching
from butfor.contract_tests.model import Breach, Contract, ContractError, Identity, Outcome, Step
from butfor.contract_tests.recording import Recording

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
