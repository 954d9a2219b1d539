#!/usr/bin/env python3
"""Writes src/schema/builtin.txt: the fields of every built-in kind, and in which versions each exists.

Give the api/openapi-spec/swagger.json of each Kubernetes minor version, oldest first and with no gap.
"""

import argparse
import json
from pathlib import Path
from typing import Any

TABLE = Path(__file__).resolve().parent.parent / "src" / "schema" / "builtin.txt"
# Types that have a JSON form of their own.
SCALARS = {
    "api.resource.Quantity": "quantity",
    "util.intstr.IntOrString": "int-or-string",
    "meta.v1.Time": "date-time",
    "meta.v1.MicroTime": "date-time",
}

Definitions = dict[str, Any]


def short(name: str) -> str:
    return ".".join(name.split("/")[-1].split(".")[-3:])


def type_of(schema: dict[str, Any], definitions: Definitions) -> str:
    if reference := schema.get("$ref"):
        has_fields = "properties" in definitions[reference.split("/")[-1]]
        return SCALARS.get(short(reference), short(reference) if has_fields else "any")
    if "items" in schema:
        return "[]" + type_of(schema["items"], definitions)
    if "additionalProperties" in schema:
        return "{}" + type_of(schema["additionalProperties"], definitions)
    return str(schema.get("format", schema.get("type", "any"))).replace("object", "any")


def list_keys(schema: dict[str, Any]) -> str:
    """What server-side apply tells a list's items apart by: some of their fields, `=` for all, or `-`."""
    list_type, is_merged = schema.get("x-kubernetes-list-type"), "merge" in schema.get("x-kubernetes-patch-strategy", "")
    if list_type == "map":
        return ",".join(schema["x-kubernetes-list-map-keys"])
    if list_type is None and is_merged and "items" in schema:
        return str(schema.get("x-kubernetes-patch-merge-key", "="))
    return "=" if list_type == "set" else "-"


def rows(definitions: Definitions) -> dict[str, str]:
    """By `APIVERSION/KIND` its type, and by `TYPE FIELD` that field's type and keys."""
    found: dict[str, str] = {}
    for name, schema in definitions.items():
        fields = schema.get("properties", {})
        apis = schema.get("x-kubernetes-group-version-kind", [])
        is_list = short(fields.get("metadata", {}).get("$ref", "")) == "meta.v1.ListMeta"
        # tierup does not check what is in a CRD.
        if is_list or len(apis) > 1 or ".apiextensions." in name:
            continue
        for api in apis:
            found[f"{api['group']}/{api['version']}/{api['kind']}"] = short(name)
        for key, field in fields.items():
            found[f"{short(name)} {key}"] = f"{type_of(field, definitions)} {list_keys(field)}"
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("oldest", type=int, metavar="MINOR", help="that of the first file")
    parser.add_argument("files", type=Path, nargs="+", metavar="SWAGGER")
    arguments = parser.parse_args()
    oldest, newest = arguments.oldest, arguments.oldest + len(arguments.files) - 1

    minors: dict[tuple[str, str], list[int]] = {}
    for minor, file in enumerate(arguments.files, oldest):
        for row in rows(json.loads(file.read_text())["definitions"]).items():
            minors.setdefault(row, []).append(minor)
    lines = [
        f"# Written by scripts/kube-schemas.py from Kubernetes' OpenAPI documents, for minor versions {oldest} {newest}"
        " - FIRST-LAST, then GROUP/VERSION/KIND TYPE or TYPE FIELD FIELD_TYPE LIST_KEYS."
    ]
    for (place, description), present in sorted(minors.items()):
        first, last = present[0] if present[0] > oldest else "", present[-1] if present[-1] < newest else ""
        lines.append(f"{first}-{last} {place} {description}")
    TABLE.write_text("\n".join(lines) + "\n")


if __name__ == "__main__":
    main()
