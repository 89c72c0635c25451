"""Files on the Hugging Face Hub."""

import re
from pathlib import Path

from genrc.core.errors import GenrcError, require
from genrc.generators.downloads import cache_dir

HUB = "hf://"

_ADDRESS = re.compile(HUB + r"(?P<repo>[\w.-]+/[\w.-]+)(@(?P<at>[\w.-]+))?/(?P<file>[^/][^\\:]*)")


def hub_file(address: str) -> Path:
    """The file at `hf://owner/repo[@revision]/file`. Once cached, it is never fetched again."""
    found = _ADDRESS.fullmatch(address)
    if found is None or ".." in re.split(r"[/\\]", address):
        raise GenrcError(f"{address} does not name a file. Write it as {HUB}owner/repo/file.")
    repo, revision, file = found["repo"], found["at"] or "main", found["file"]
    folder = cache_dir() / "huggingface" / f"{repo}@{revision}"
    if not (folder / file).is_file() and (cause := _fetch(repo, revision, file, folder)):
        raise GenrcError(
            f"{address} could not be downloaded: {cause}. You can also download "
            f"https://huggingface.co/{repo}/resolve/{revision}/{file} in a browser, "
            f"and save it as {folder / file}"
        )
    return folder / file


def _fetch(repo: str, revision: str, file: str, folder: Path) -> str | None:
    """Download a file into a folder, or say why that failed."""
    require("huggingface_hub", extra="render", purpose=f"Downloading from {repo}")
    from huggingface_hub import errors, hf_hub_download

    try:
        hf_hub_download(repo, file, revision=revision, local_dir=folder)
    except (errors.LocalEntryNotFoundError, errors.OfflineModeIsEnabled):
        return "the Hub cannot be reached"
    except errors.RepositoryNotFoundError:
        return "there is no such repository, or it is private or gated (try: hf auth login)"
    except (errors.EntryNotFoundError, errors.RevisionNotFoundError):
        return "the repository has no such file or revision"
    except Exception as error:  # the library lets its HTTP client's errors through
        return str(error).strip().partition("\n")[0].removesuffix(".") or type(error).__name__
    return None
