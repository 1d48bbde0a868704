"""Write files into a folder where a reader may work, and never lose that work.

A record in the folder holds a digest of each file as it was delivered. Only a file that still
matches its digest is ours to replace or remove.
"""

import json
from collections.abc import Mapping
from hashlib import sha256
from pathlib import Path

RECORD = ".delivered.json"


def deliver(files: Mapping[str, bytes], folder: Path) -> list[str]:
    """Make the folder hold `files`. Returns those left alone because the reader's copy differs."""
    record = folder / RECORD
    before = json.loads(record.read_text(encoding="utf-8")) if record.exists() else {}
    after, kept = {}, []
    for name in sorted({*before, *files}):
        path, new = folder / name, files.get(name)
        present = _digest(path.read_bytes()) if path.exists() else None
        if new is not None and present == _digest(new):
            after[name] = present
        elif present not in (None, before.get(name)):
            kept.append(name)
        elif new is None:
            path.unlink(missing_ok=True)
        else:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(new)
            after[name] = _digest(new)
    if after:
        record.write_text(json.dumps(after, indent=0), encoding="utf-8")
    else:
        record.unlink(missing_ok=True)
    return [name for name in kept if name in files]


def files_in(folder: Path) -> dict[str, bytes]:
    paths = (path for path in sorted(folder.rglob("*")) if path.is_file())
    return {p.relative_to(folder).as_posix(): p.read_bytes() for p in paths if p.name != RECORD}


def _digest(content: bytes) -> str:
    return sha256(content).hexdigest()
