from fuzzing.file_targets import Bundles, Datasets, Imports
from fuzzing.server_targets import Filters, Histories, OtlpJson

TARGETS = {
    "otlp": OtlpJson,
    "filters": Filters,
    "histories": Histories,
    "imports": Imports,
    "datasets": Datasets,
    "bundles": Bundles,
}
