"""Prompt templates, for the server and the SDK. They fill in values and run no code."""

from butfor.templates.checks import PromptWarning, check
from butfor.templates.differences import compare
from butfor.templates.errors import MissingVariableError, TemplateError
from butfor.templates.names import DEFAULT_LABEL, LATEST, label_fault, name_fault
from butfor.templates.syntax import escape
from butfor.templates.template import Template

__all__ = [
    "DEFAULT_LABEL",
    "LATEST",
    "MissingVariableError",
    "PromptWarning",
    "Template",
    "TemplateError",
    "check",
    "compare",
    "escape",
    "label_fault",
    "name_fault",
]
