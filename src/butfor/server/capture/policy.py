"""A capture policy, as people write it. With every field at its default it changes nothing."""

from collections.abc import Iterable
from typing import Annotated, Any, Literal, Self, get_args

import re2
from pydantic import AfterValidator, BaseModel, ConfigDict, Field, StringConstraints, model_validator

from butfor.server.model.capture import SORTS, TOO_SLOW, Sort

Keep = Literal["store", "digest", "drop"]
Handling = Literal["keep", "pseudonymise", "mask"]
PersonalKind = Literal["email", "phone", "iban", "us_ssn", "ip"]

MAX_BUDGET = 10_000
_MAX_PATTERN_STEPS = 3000
_RESERVED_NAMES = (
    *(*SORTS, *get_args(PersonalKind), TOO_SLOW),
    *("id", "secret", "card", "named", "attributes", "events", "span_names", "workflows"),
)


def compiled(pattern: str) -> Any:
    options = re2.Options()
    options.log_errors = False
    return re2.compile(pattern.encode(errors="replace"), options)


def glob_matcher(globs: Iterable[str]) -> Any:
    """`*` stands for any characters, dots included."""
    return compiled("(?s)" + "|".join(".*".join(map(re2.escape, glob.split("*"))) for glob in globs))


def _usable(pattern: str) -> str:
    try:
        expression = compiled(pattern)
    except re2.error as error:
        cause = error.args[0].decode(errors="replace")
        hint = ". RE2 has no lookaround or backreferences" if "(?" in cause or "escape" in cause else ""
        raise ValueError(f"this is no RE2 pattern: {cause}{hint}") from None
    if expression.programsize > _MAX_PATTERN_STEPS:
        raise ValueError(
            f"this pattern compiles to {expression.programsize:,} steps, and the most is "
            f"{_MAX_PATTERN_STEPS:,}. Use smaller counts, or a narrower class than all Unicode letters"
        )
    if expression.search(b""):
        raise ValueError("this pattern matches empty text, and so everything")
    return pattern


def _known_region(region: str) -> str:
    from phonenumbers import SUPPORTED_REGIONS

    if region.upper() not in SUPPORTED_REGIONS:
        raise ValueError("give a country's two-letter ISO 3166 code, such as US, GB or DE")
    return region.upper()


def _own_name(name: str) -> str:
    if not (name[0].isalpha() and name.isascii() and name.isidentifier() and name.islower()):
        raise ValueError("use lower-case letters, digits and _, such as customer_number")
    if name in _RESERVED_NAMES:
        raise ValueError(f"Butfor uses the name {name} itself")
    return name


Line = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=200)]
Globs = Annotated[list[Line], Field(max_length=200)]
Budget = Annotated[int, Field(ge=1, le=MAX_BUDGET)]


class _Part(BaseModel):
    model_config = ConfigDict(extra="forbid", json_schema_serialization_defaults_required=True)


class ContentRule(_Part):
    keep: Keep
    purpose: Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=500)]


class PersonalData(_Part):
    email: Handling = "keep"
    phone: Handling = "keep"
    iban: Handling = "keep"
    us_ssn: Handling = "keep"
    ip: Handling = "keep"
    # Where a phone number with no country code is dialled.
    phone_region: Annotated[str, AfterValidator(_known_region)] | None = None


class OwnPattern(_Part):
    """If the pattern has a group named `value`, only that is replaced."""

    name: Annotated[str, Field(min_length=1, max_length=30), AfterValidator(_own_name)]
    pattern: Annotated[str, Field(min_length=1, max_length=1000), AfterValidator(_usable)]
    action: Literal["pseudonymise", "mask"] = "pseudonymise"


class AttributeRules(_Part):
    allow: Globs = []  # if there are any, other attributes go, except content and what Butfor needs
    drop: Globs = []
    pseudonymise: Globs = []  # the whole value, whatever it looks like


class SizeLimits(_Part):
    value_bytes: Annotated[int, Field(ge=256, le=2**30)] | None = None
    media_bytes: Annotated[int, Field(ge=1, le=2**30)] | None = None
    attributes: Annotated[int, Field(ge=1, le=10**6)] | None = None  # of one span, beside the needed ones
    events: Annotated[int, Field(ge=1, le=10**6)] | None = None


class Budgets(_Part):
    """How many different values there may be."""

    span_names: Budget | None = None
    workflows: Budget | None = None
    attributes: Annotated[dict[Line, Budget], Field(max_length=20)] = {}


class Policy(_Part):
    # A sort that has no rule follows `default`. With no default, it is stored.
    content: dict[Literal["default", Sort], ContentRule] = {}
    personal_data: PersonalData = PersonalData()
    patterns: Annotated[list[OwnPattern], Field(max_length=50)] = []
    attributes: AttributeRules = AttributeRules()
    limits: SizeLimits = SizeLimits()
    budgets: Budgets = Budgets()

    @model_validator(mode="after")
    def _names_differ(self) -> Self:
        names = [pattern.name for pattern in self.patterns]
        if twice := [name for name in names if names.count(name) > 1]:
            raise ValueError(f"two patterns have the name {twice[0]}")
        return self

    def keeps(self, sort: Sort) -> Keep:
        rule = self.content.get(sort) or self.content.get("default")
        return rule.keep if rule else "store"

    def masking_all(self) -> "Policy":
        """One that masks every kind of personal data, and whatever this one's patterns match."""
        personal = self.personal_data.model_copy(update=dict.fromkeys(get_args(PersonalKind), "mask"))
        patterns = [own.model_copy(update={"action": "mask"}) for own in self.patterns]
        return Policy(personal_data=personal, patterns=patterns)

    @property
    def changes_nothing(self) -> bool:
        idle = Policy(content=self.content, personal_data=self.personal_data)
        handlings = self.personal_data.model_dump(exclude={"phone_region"}).values()
        return self == idle and set(handlings) == {"keep"} and {*map(self.keeps, SORTS)} == {"store"}
