"""BSON values as JSON, in the forms that docs/inputs.md promises."""

import json
import math
import re
from base64 import b64encode
from datetime import datetime
from uuid import UUID

from bson import Decimal128, ObjectId, Regex, Timestamp


def plain_json(value):
    match value:
        case dict():
            return "{" + ",".join(f"{json.dumps(name)}:{plain_json(each)}" for name, each in value.items()) + "}"
        case list():
            return "[" + ",".join(map(plain_json, value)) + "]"
        case float() if not math.isfinite(value):
            return f'"{json.dumps(value)}"'
        case Decimal128():
            return str(value) if value.to_decimal().is_finite() else f'"{value}"'
        case ObjectId() | UUID():
            return f'"{value}"'
        case datetime():
            return f'"{value.isoformat(timespec="milliseconds")}Z"'
        case bytes():
            return f'"{b64encode(value).decode()}"'
        case Timestamp():
            return plain_json({"t": value.time, "i": value.inc})
        case Regex():
            return plain_json({"pattern": value.pattern, "options": "i" if value.flags & re.IGNORECASE else ""})
        case _:
            return json.dumps(value)
