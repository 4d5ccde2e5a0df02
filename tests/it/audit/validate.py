"""Check standard input against a published schema: validate.py cyclonedx | SARIF-SCHEMA-FILE"""

import json
import sys
from pathlib import Path

from cyclonedx.schema import SchemaVersion
from cyclonedx.validation.json import JsonStrictValidator
from jsonschema import FormatChecker, validate


def main(schema: str) -> None:
    document = sys.stdin.read()
    if schema != "cyclonedx":
        published = json.loads(Path(schema).read_bytes())
        validate(json.loads(document), published, format_checker=FormatChecker())
    elif error := JsonStrictValidator(SchemaVersion.V1_6).validate_str(document):
        sys.exit(f"ValidationError: {error}")


if __name__ == "__main__":
    main(sys.argv[1])
