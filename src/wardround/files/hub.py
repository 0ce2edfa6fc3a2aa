"""Files from Hugging Face, with its telemetry off."""

import os
from pathlib import Path

from wardround.core.errors import RunStopped


def fetched(repo: str, *patterns: str, revision: str | None = None) -> Path:
    """The folder that holds them. With no network, this falls back on the hub's own cache."""
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    from huggingface_hub import snapshot_download
    from huggingface_hub.utils.tqdm import disable_progress_bars

    try:
        with disable_progress_bars():
            return Path(snapshot_download(repo, revision=revision, allow_patterns=list(patterns)))
    except Exception as error:  # The hub's errors and those of its HTTP client share no base.
        raise RunStopped(
            f"Cannot download {repo} from Hugging Face: {str(error).splitlines()[0].rstrip('.')}. "
            "Check the name and the network, or give a path on this machine."
        ) from None
