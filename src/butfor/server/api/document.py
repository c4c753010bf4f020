"""The OpenAPI document."""

import json
import re
from functools import cache
from importlib.metadata import version
from typing import Any

from fastapi import FastAPI

from butfor.server.api.problems import PROBLEM_MEDIA_TYPE, Problem
from butfor.server.api.routers import FEATURES_BY_TAG

_DESCRIPTION = """\
Where sign-in is on, send `Authorization: Bearer KEY`. Each route lists the rights that it takes under \
`security`. Whoever can enter several projects names one in the header `Butfor-Project`. A list gives \
`items`; while its `next_cursor` is not null, pass that as `cursor` for more. Replies may gain fields, and \
their enumerations values. Spans are sent with OTLP, to `/v1/traces`."""

_PROBLEMS: dict[int | str, dict[str, Any]] = {"default": {"model": Problem, "description": "A problem"}}

# Where two classes have one name, FastAPI puts their modules' paths before it. These are the paths' ends.
_PUBLIC_NAMES = {
    "drill__Tally": "DrillTally",
    "thinning__Tally": "ExpiryTally",
    "results__Trial": "ExperimentTrial",
    "service__Trial": "EvaluatorTrial",
    "work__Declaration": "ReconcilerDeclaration",
    "manifest__Declaration": "ManifestDeclaration",
    "Declaration-Output": "ManifestDeclaration",
    "Page_Declaration_": "ManifestDeclarationPage",
    "Page_Trial_": "ExperimentTrialPage",
    "Page_dict_str__Any__": "SpecPage",
    "Inbox": "IncidentList",
}
_REFERENCE = re.compile(r'(?<="#/components/schemas/)[^"]+')


def _public_name(name: str) -> str:
    ending = "__".join(name.split("__")[-2:]) if name.startswith("butfor__") else name
    return _PUBLIC_NAMES.get(ending) or re.sub(r"^(Page|Items)_(\w)(\w*)_$", _list_name, name)


def _list_name(generic: re.Match[str]) -> str:
    return f"{generic[2].upper()}{generic[3]}{generic[1]}"


def _with_public_names(described: dict[str, Any]) -> dict[str, Any]:
    renamed: dict[str, Any] = json.loads(
        _REFERENCE.sub(lambda found: _public_name(found[0]), json.dumps(described))
    )
    schemas = {_public_name(name): schema for name, schema in renamed["components"]["schemas"].items()}
    renamed["components"]["schemas"] = {name: schemas[name] | {"title": name} for name in sorted(schemas)}
    return renamed


@cache
def document(prefix: str) -> dict[str, Any]:
    app = FastAPI(
        title="Butfor",
        version=version("butfor"),
        description=_DESCRIPTION,
        generate_unique_id_function=lambda route: route.name,
    )
    for tag, features in FEATURES_BY_TAG.items():
        for feature in features:
            app.include_router(feature.router, prefix=prefix, tags=[tag], responses=_PROBLEMS)
    described = _with_public_names(app.openapi())
    for operations in described["paths"].values():
        for operation in operations.values():
            problem = operation["responses"]["default"]
            problem["content"] = {PROBLEM_MEDIA_TYPE: next(iter(problem["content"].values()))}
    return described
