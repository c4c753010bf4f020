"""Makes a safety case."""

from butfor.server.evaluation.service import Evaluation
from butfor.server.guardrails.activations import Activations
from butfor.server.investigation.incidents import Incidents
from butfor.server.ledger.service import Ledger
from butfor.server.parts import Parts
from butfor.server.registry.manifests import Manifests
from butfor.server.registry.service import Registry


class Safety:
    def __init__(
        self,
        parts: Parts,
        activations: Activations,
        evaluation: Evaluation,
        incidents: Incidents,
        registry: Registry,
        manifests: Manifests,
        ledger: Ledger,
    ) -> None:
        self._parts = parts
        self._activations = activations
        self._evaluation = evaluation
        self._incidents = incidents
        self._registry = registry
        self._manifests = manifests
        self._ledger = ledger
