"""GitHub's OpenAPI descriptions: they fill in the fields that the fake leaves out, and they judge every message."""

import json
from functools import cache

from jsonschema import Draft202012Validator
from openapi_schema_validator import OAS30Validator

from tests import oracles

PRESENT = all((oracles.HOME / name).exists() for name in ("github-rest.json", "github-webhooks.json"))
"""Without them the fake still works, and the tests in test_contract.py say that it goes unchecked."""

PLAIN = {"string": "x", "integer": 1, "number": 1, "boolean": False, "null": None}
FORMATS = {"date-time": "2024-01-01T00:00:00Z", "uri": "https://example.com/", "email": "x@example.com"}


class Description:
    def __init__(self, name, validator):
        self.document = json.loads(oracles.file(name).read_bytes())
        self.validator = validator({"components": self.document["components"]})

    def resolve(self, node):
        while "$ref" in node:
            _, _, section, name = node["$ref"].split("/")
            node = self.document["components"][section][name]
        return node

    def problems(self, schema, value):
        errors = self.validator.evolve(schema=schema).iter_errors(value)
        return [f"{error.json_path}: {error.message[:200]}" for error in errors]

    def fill(self, schema, given=...):
        """`given`, with a plain value for each required field that it lacks."""
        schema = self.resolve(schema)
        if given is not ... and not isinstance(given, dict | list):
            return given
        if choices := schema.get("oneOf") or schema.get("anyOf"):
            unlike = ("null", "array") if isinstance(given, dict) else ("null",)
            return self.fill(next(one for one in choices if self.resolve(one).get("type") not in unlike), given)
        if "allOf" in schema:
            for part in schema["allOf"]:
                given = self.fill(part, given)
            return given
        kind = schema.get("type", "object")
        kind = kind[0] if isinstance(kind, list) else kind
        if kind == "array":
            return [] if given is ... else [self.fill(schema["items"], item) for item in given]
        if kind != "object":
            return schema["enum"][0] if "enum" in schema else FORMATS.get(schema.get("format"), PLAIN[kind])
        given, fields = {} if given is ... else given, schema.get("properties", {})
        names = dict.fromkeys([*given, *schema.get("required", ())])
        return {
            name: self.fill(fields[name], given.get(name, ...)) if name in fields else given.get(name) for name in names
        }


class Rest(Description):
    def __init__(self):
        super().__init__("github-rest.json", OAS30Validator)
        self.operations = {
            operation["operationId"]: (method.upper(), path, operation)
            for path, methods in self.document["paths"].items()
            for method, operation in methods.items()
        }
        # GitHub sends these nulls, and its description leaves them out.
        schemas = self.document["components"]["schemas"]
        schemas["check-run"]["properties"]["conclusion"]["enum"].append(None)
        comment = schemas["pull-request-review-comment"]["properties"]
        comment["start_side"]["enum"].append(None)
        comment["line"]["nullable"] = True
        schemas["pull-request"]["properties"]["head"]["properties"]["repo"] = {
            "$ref": "#/components/schemas/nullable-repository"
        }

    def request_problems(self, name, query, body):
        operation = self.operations[name][2]
        known = {self.resolve(parameter)["name"] for parameter in operation.get("parameters", ())}
        problems = [f"unknown parameter {parameter}" for parameter in query if parameter not in known]
        if body is None:
            return problems + (["no body"] if operation.get("requestBody", {}).get("required") else [])
        return problems + self.problems(closed(operation["requestBody"]["content"]["application/json"]["schema"]), body)

    def reply_schema(self, name, status):
        """Raises KeyError for a status that the operation does not have."""
        reply = self.resolve(self.operations[name][2]["responses"][str(status)])
        return reply["content"]["application/json"]["schema"]


def closed(schema):
    """The schema, refusing fields that it does not name, so that a misspelt one is caught."""
    if "items" in schema:
        return schema | {"items": closed(schema["items"])}
    if "properties" in schema:
        fields = {name: closed(field) for name, field in schema["properties"].items()}
        return {key: value for key, value in schema.items() if key != "discriminator"} | {
            "properties": fields,
            "additionalProperties": False,
        }
    return schema


@cache
def rest():
    return Rest()


@cache
def webhooks():
    return Description("github-webhooks.json", Draft202012Validator)


def payload(event, given):
    """A whole, valid webhook payload that holds these fields."""
    if not PRESENT:
        return given
    description = webhooks()
    hook = description.document["webhooks"][f"{event}-{given['action']}".replace("_", "-")]
    schema = hook["post"]["requestBody"]["content"]["application/json"]["schema"]
    filled = description.fill(schema, given)
    assert not (problems := description.problems(schema, filled)), problems
    return filled
