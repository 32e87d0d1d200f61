"""Our own profile files, which hold what Spark's driver cannot: peaks, and code with no source."""

import json
import os
import uuid
from pathlib import Path

from pyspark_jitkit._log import warn
from pyspark_jitkit._udf import Udf


def write(udf: Udf, label: str, subfolder: str = "") -> None:
    """Write a new file whose name starts with `label`, if `JITKIT_MEMPROF_DIR` is set."""
    setting = os.environ.get("JITKIT_MEMPROF_DIR", "").strip()
    if not setting:
        return
    folder = Path(setting, subfolder)
    try:
        if udf.ran():
            folder.mkdir(parents=True, exist_ok=True)
            _dump(udf, folder / f"{label}-{uuid.uuid4().hex}.json")
    except Exception as error:
        # Without the file's name, which is new each time, this is said once and not for each task.
        reason = getattr(error, "strerror", None) or error
        warn(f"cannot write a profile into {folder} (JITKIT_MEMPROF_DIR): {reason}")


def _dump(udf: Udf, path: Path) -> None:
    """Profiles merge by the name of the source file, so none may keep one executor's own path."""
    draft = path.with_suffix(".tmp")
    try:
        udf.profiler.dump(draft)
        profile = json.loads(draft.read_bytes())
        for function in profile["functions"]:
            function["file"] = udf.shared_name(function["file"])
        draft.write_text(json.dumps(profile), encoding="ascii")
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
