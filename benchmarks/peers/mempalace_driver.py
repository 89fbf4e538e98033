"""Fills a palace in bulk, with drawers like its add tool's. Run by the peers' Python."""

import json
import sys
from datetime import datetime

import numpy as np
from mempalace.palace import get_collection

# Under Chroma's limit for one call.
_BATCH = 2000


def main() -> None:
    _, _, palace, _, vectors_file = sys.argv
    records, vectors = json.load(sys.stdin), np.load(vectors_file)
    common = {"room": "general", "added_by": "mcp", "chunk_index": 0}
    common["filed_at"] = datetime.now().isoformat()
    drawers = get_collection(palace)
    for start in range(0, len(records), _BATCH):
        batch = records[start : start + _BATCH]
        drawers.upsert(
            ids=[f"drawer_{wing}_{id}" for wing, id, _ in batch],
            documents=[text for _, _, text in batch],
            metadatas=[{"wing": wing, "source_file": id, **common} for wing, id, _ in batch],
            embeddings=vectors[start : start + _BATCH].tolist(),
        )


if __name__ == "__main__":
    main()
