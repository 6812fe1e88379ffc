"""Names that follow from content."""

import hashlib
import json

import numpy as np


def digest(*parts: object) -> str:
    """32 hex digits that change with any part. A part is bytes, an array of numbers, or fit for JSON."""
    hasher = hashlib.sha256()
    for part in parts:
        if isinstance(part, np.ndarray):
            part = part.tobytes()
        data = part if isinstance(part, bytes) else json.dumps(part, sort_keys=True).encode()
        hasher.update(len(data).to_bytes(8, "little"))
        hasher.update(data)
    return hasher.hexdigest()[:32]
