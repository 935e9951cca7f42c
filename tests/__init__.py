# Without this file, `tests` would be the package of that name that tosa-tools installs.
import os
from pathlib import Path

# Every suite imports this, so none of them touches the user's own cache.
_build = Path(os.environ.get("TOSAC_BUILD_DIR", Path(__file__).parents[1] / "build"))
os.environ["TOSAC_CACHE_DIR"] = str(_build.resolve() / "test-cache")
