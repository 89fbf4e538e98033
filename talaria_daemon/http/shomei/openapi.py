"""Writes the OpenAPI document from the routes' declared types."""

import inspect
import re
from collections.abc import Sequence
from http import HTTPStatus
from typing import Any, get_args, is_typeddict

import msgspec

from talaria_daemon import __version__
from talaria_daemon.http.shomei.route import Route
from talaria_daemon.http.shomei.wire import ErrorBody, Json

_SCHEMAS = "#/components/schemas/"
_ANYWHERE = (400, 403, 413, 500, 503)
_WITH_A_KEY = (401, 410)


def document(routes: Sequence[Route]) -> Json:
    shapes = [ErrorBody, *(shape for route in routes for shape in _shapes(route))]
    schemas, components = msgspec.json.schema_components(shapes, ref_template=_SCHEMAS + "{name}")
    schema_of = dict(zip(shapes, schemas, strict=True))
    paths: dict[str, Json] = {}
    for route in routes:
        operation = _operation(route, schema_of, components)
        paths.setdefault(route.path, {})[route.method.lower()] = operation
    return {
        "openapi": "3.1.0",
        "info": {"title": "Talaria's Shomei-compatible API", "version": __version__},
        "paths": paths,
        "components": {
            "schemas": components,
            "securitySchemes": {"bearer": {"type": "http", "scheme": "bearer"}},
        },
    }


def _answers(route: Route) -> tuple[Any, ...]:
    """msgspec cannot describe a union of objects, so its members are described one by one."""
    answer = route.types["return"]
    members = get_args(answer)
    return members if members and all(map(is_typeddict, members)) else (answer,)


def _shapes(route: Route) -> list[Any]:
    inputs = [route.types[name] for name in ("body", "query") if name in route.types]
    return [*inputs, *_answers(route)]


def _operation(route: Route, schema_of: dict[Any, Json], components: Json) -> Json:
    public, error = route.access == "public", schema_of[ErrorBody]
    answer = {"anyOf": [schema_of[shape] for shape in _answers(route)]}
    responses = dict.fromkeys((*_ANYWHERE, *(() if public else _WITH_A_KEY), *route.errors), error)
    if route.switch or "{" in route.path:
        responses[404] = error
    if 503 in route.errors:
        responses[503] = {"anyOf": [answer, error]}
    operation: Json = {
        "operationId": "_".join(re.findall(r"\w+", route.method.lower() + route.path)),
        "summary": inspect.getdoc(route.handler),
        "security": [] if public else [{"bearer": []}],
        "x-access": route.access,
        "parameters": _parameters(route, components),
        "responses": {
            str(status): {"description": HTTPStatus(status).phrase, "content": _json(schema)}
            for status, schema in sorted({200: answer, **responses}.items())
        },
    }
    if body := route.types.get("body"):
        required = bool(components[body.__name__]["required"])
        operation["requestBody"] = {"required": required, "content": _json(schema_of[body])}
    return operation


def _parameters(route: Route, components: Json) -> list[Json]:
    text = {"type": "string"}
    found = [("path", name, True, text) for name in re.findall(r"\{(\w+)\}", route.path)]
    if route.idempotent:
        found.append(("header", "Idempotency-Key", False, text))
    if query := route.types.get("query"):
        shape = components[query.__name__]
        found += (
            ("query", name, name in shape["required"], schema)
            for name, schema in shape["properties"].items()
        )
    return [dict(zip(("in", "name", "required", "schema"), each, strict=True)) for each in found]


def _json(schema: Json) -> Json:
    return {"application/json": {"schema": schema}}
