"""A schemathesis check: whatever is accepted is valid once the documented coercions are applied.

The stock check knows no coercions, and would report `"5"` for a number.
"""

import contextlib
import json
import re
from urllib.parse import parse_qs, unquote, urlsplit

import jsonschema
import schemathesis

NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?", re.ASCII)
BOOLEANS = {"true": True, "on": True, "t": True, "false": False, "off": False, "f": False}


def is_valid(value, schema, document) -> bool:
    return jsonschema.Draft202012Validator({"allOf": [schema], "components": document["components"]}).is_valid(value)


def coerce(value, schema, document):
    if not isinstance(schema, dict):
        return value
    if "$ref" in schema:
        return coerce(value, document["components"]["schemas"][schema["$ref"].rsplit("/", 1)[1]], document)
    for branch in schema.get("anyOf", []) + schema.get("oneOf", []):
        coerced = coerce(value, branch, document)
        if is_valid(coerced, branch, document):
            return coerced
    types = schema.get("type", [])
    if isinstance(value, str) and ("integer" in types or "number" in types) and NUMBER.fullmatch(value):
        return int(value) if value.lstrip("-").isdigit() else float(value)
    if isinstance(value, str) and "boolean" in types:
        return BOOLEANS.get(value.lower(), value)
    if "array" in types and isinstance(value, list):
        items = [coerce(item, schema.get("items"), document) for item in value]
        return [item for at, item in enumerate(items) if not (schema.get("uniqueItems") and item in items[:at])]
    if "additionalProperties" in schema and isinstance(value, list) and all(isinstance(pair, list) and len(pair) == 2 for pair in value):
        value = {str(key): item for key, item in value}
    if "object" in types and isinstance(value, dict):
        properties, others = schema.get("properties", {}), schema.get("additionalProperties")
        return {key: coerce(item, properties.get(key, others), document) for key, item in value.items()}
    return value


def from_query(texts, schema):
    """A parameter's value. An object or a list may come as JSON text, and so may an object's null."""
    types = [schema.get("type"), schema.get("items", {}).get("type")]
    is_json = texts[0].startswith(("{", "[")) or (texts[0] == "null" and "anyOf" in schema)
    if len(texts) == 1 and is_json and not any("string" in (names or []) for names in types):
        with contextlib.suppress(ValueError):
            return json.loads(texts[0])
    return texts if "array" in schema.get("type", []) or len(texts) > 1 else texts[0]


def sent_values(case, request):
    """Each parameter and JSON body as it really went out, with its schema."""
    operation, url = case.operation.definition.raw, urlsplit(request.url)
    query = parse_qs(url.query, keep_blank_values=True)
    template = re.sub(r"\\{(\w+)\\}", r"(?P<\1>.+?)", re.escape(case.operation.path))
    path = re.fullmatch(f"/api{template}/?", url.path)
    for parameter in operation.get("parameters", []):
        name, schema = parameter["name"], parameter["schema"]
        if parameter["in"] == "path" and path:
            yield unquote(path[name]), schema
        # A blank parameter counts as one that was left out.
        elif parameter["in"] == "query" and name in query and (parameter.get("required") or query[name] != [""]):
            yield from_query(query[name], schema), schema
    schema = operation.get("requestBody", {}).get("content", {}).get("application/json", {}).get("schema")
    if schema and request.body and request.headers.get("content-type") == "application/json":
        yield json.loads(request.body), schema


@schemathesis.check
def invalid_input_is_refused(ctx, response, case):
    # The CORS stage answers every OPTIONS request, and runs nothing.
    if response.status_code < 300 and response.request.method != "OPTIONS":
        document = case.operation.schema.raw_schema
        for value, schema in sent_values(case, response.request):
            assert is_valid(coerce(value, schema, document), schema, document), f"accepted {value!r} for {schema}"
