"""Write bot/settings.schema.json. Run it after you add a check or a setting.

python scripts/settings_schema.py
"""

import json
from pathlib import Path
from typing import Any

from bot.base.prose import series
from bot.settings import keys
from bot.settings.file import SETTINGS_PATH
from bot.settings.policy import Settings

SCHEMA_PATH = Path(__file__).parent.parent / "bot/settings.schema.json"

Schema = dict[str, Any]


def schema() -> Schema:
    return {
        "$schema": "http://json-schema.org/draft-07/schema#",
        "title": "rbac-bot settings",
        "description": f"The file {SETTINGS_PATH}. A review reads it from the base branch.",
        "type": ["object", "null"],
        "additionalProperties": False,
        "properties": _settings(),
        "definitions": {
            "text": {"type": "string", "pattern": r"\S"},
            "path": {"type": "string", "pattern": r"^(?!!|\.\.(/|$)|[./]*$)"},
            "acceptable": {"enum": keys.ACCEPTABLE},
            "source": {"type": "string", "pattern": r"^(https?|oci)://[^\s/@?#*]+(/[^\s?#*]*)?$"},
            "exception": _exception(),
        },
    }


def _settings() -> Schema:
    fixed = series(keys.ONLY_EXCEPTIONS, most=len(keys.ONLY_EXCEPTIONS))
    return {
        "checks": {
            "description": f"The severity of all findings of a check, or off. {fixed} take only exceptions.",
            "type": ["object", "null"],
            "propertyNames": {"enum": [name for name in keys.CHECK_NAMES if name not in keys.ONLY_EXCEPTIONS]},
            "additionalProperties": {"enum": keys.LEVELS},
        },
        "ignore": _any_number(
            "path", "Files and folders to leave out, from the repository's root. A * also matches /."
        ),
        "values": _any_number(
            "path",
            "Helm values files, from the repository's root. "
            "Each applies to the chart whose folder holds it, or else to every chart.",
        ),
        "chart-sources": _any_number("source", "Addresses at or below which charts may be fetched."),
        "programs": {
            "description": "For a container's name, the folder of the program that it runs, "
            "or none if it sends no request.",
            "type": ["object", "null"],
            "additionalProperties": {"anyOf": [{"$ref": "#/definitions/path"}, {"enum": [".", "./", "/"]}]},
        },
        "explanations": {
            "description": "With unless-used, a grant that the source needs gets only a note if it has no comment.",
            "enum": keys.EXPLANATIONS,
            "default": Settings.explanations,
        },
        "fail-on": {
            "description": "The lowest severity that fails a review.",
            "enum": keys.FAIL_ON,
            "default": Settings.fail_on,
        },
        "fail-on-unchecked": {
            "description": "Whether a review fails when it names something as not checked.",
            "type": "boolean",
            "default": Settings.fail_on_unchecked,
        },
        "comments": {
            "description": "How much the App posts: inline comments and the summary, the summary alone, or nothing.",
            "enum": keys.COMMENTS,
            "default": Settings.comments,
        },
        "accept": _any_number("acceptable", "The checks, and unread, whose findings /rbac accept may accept."),
        "exceptions": _any_number("exception", "Findings that the team accepts, each with its reason."),
    }


def _exception() -> Schema:
    return {
        "type": "object",
        "additionalProperties": False,
        "required": keys.REQUIRED_EXCEPTION_KEYS,
        "properties": {
            "check": {"description": "The check whose finding is accepted.", "enum": keys.CHECK_NAMES},
            "role": {
                "description": "The role's name as the review prints it. A * stands for any text.",
                "type": "string",
                "pattern": r"[^*?\s]",
            },
            "reason": {
                "description": "Why it is accepted. The summary shows this.",
                "type": "string",
                "pattern": r"\S",
            },
            "resource": _one_or_more("text", "Accept only these resources, as secrets or apps/deployments."),
            "verb": _one_or_more("text", "Accept only these verbs."),
            "subject": _one_or_more("text", "For a finding on a binding, accept only these subjects, by name."),
        },
    }


def _any_number(definition: str, description: str) -> Schema:
    """Return the schema of a key that holds one entry, a list of them, or nothing."""
    entry = {"$ref": f"#/definitions/{definition}"}
    return {"description": description, "anyOf": [entry, {"type": "array", "items": entry}, {"type": "null"}]}


def _one_or_more(definition: str, description: str) -> Schema:
    """Return the schema of a key that holds one entry, or a list that is not empty."""
    entry = {"$ref": f"#/definitions/{definition}"}
    return {"description": description, "anyOf": [entry, {"type": "array", "items": entry, "minItems": 1}]}


def schema_text() -> str:
    return json.dumps(schema(), indent=2) + "\n"


if __name__ == "__main__":
    SCHEMA_PATH.write_text(schema_text(), encoding="utf-8")
