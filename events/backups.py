"""A backup's folder. Its index is replaced last, so a backup that fails leaves the one before."""

import gzip
import hashlib
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from .commits import EMPTY_LOG_HASH, Record
from .errors import BrokenLog, Invalid
from .exports import read_export
from .segments import SegmentReader, spans_among, unbroken_run

FORMAT = 1
INDEX = "backup.json"
LOG, SECRETS, ACCESS, OUTPUT = FOLDERS = ("log", "secrets", "access", "output")


@dataclass(slots=True)
class Index:
    format: int = FORMAT
    prefix: str = ""
    time: str = ""
    head: int = 0
    hash: str = EMPTY_LOG_HASH
    identity: str = ""  # by which agents know this log from any other
    output_store: str = ""  # when the store of pods' output was made; its sequences name files
    files: dict[str, str] = field(default_factory=dict)  # the SHA-256 of each, by its path

    def within(self, folder: str) -> list[str]:
        return sorted(path for path in self.files if path.startswith(f"{folder}/"))


@dataclass(slots=True)
class Secret:
    """The `env` and `script` of one live workload, or of all in a bundle."""

    key: str
    value: str | None = None  # None where the cluster itself had lost it


_INDEX = TypeAdapter(Index)
_SECRETS = TypeAdapter(dict[int, Secret])
_FILES = TypeAdapter(dict[str, str])


def dump_index(index: Index) -> bytes:
    return _INDEX.dump_json(index, indent=1) + b"\n"


def dump_secrets(secrets: dict[int, Secret]) -> bytes:
    """A value that several workloads share stands with the last of them."""
    last = {each.key: id for id, each in secrets.items()}
    once = {id: each if last[each.key] == id else Secret(each.key) for id, each in secrets.items()}
    return gzip.compress(_SECRETS.dump_json(once), compresslevel=6, mtime=0)


def dump_access(files: dict[str, str]) -> bytes:
    return gzip.compress(_FILES.dump_json(files), mtime=0)


def checksum(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


class Backup:
    """Whatever it gives has been checked against the index."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        try:
            self.index = _INDEX.validate_json((folder / INDEX).read_bytes())
        except (FileNotFoundError, NotADirectoryError):
            raise Invalid(f"{folder} holds no backup: it has no {INDEX}") from None
        except ValidationError as error:
            raise BrokenLog(f"{folder / INDEX} is damaged: {error.errors()[0]['msg']}") from None
        if self.index.format > FORMAT:
            raise BrokenLog(f"{folder} is in backup format {self.index.format}: upgrade rota")

    def read(self, path: str) -> bytes:
        try:
            data = (self.folder / path).read_bytes()
        except FileNotFoundError:
            raise BrokenLog(f"{self.folder / path} is missing from the backup") from None
        if checksum(data) != self.index.files[path]:
            raise BrokenLog(f"{self.folder / path} is damaged: its checksum is wrong")
        return data

    def check_files(self) -> None:
        for path in self.index.files:
            self.read(path)

    def records(self, after: int = 0) -> Iterator[Record]:
        reader = SegmentReader(after)
        spans = spans_among(Path(path).name for path in self.index.within(LOG))
        for span in unbroken_run(spans, after):
            path = f"{LOG}/{span.name}"
            yield from reader.read(span, self.read(path), str(self.folder / path))
        if (reader.position, reader.hash) != (self.index.head, self.index.hash):
            raise BrokenLog(
                f"{self.folder}: its segments lead to position {reader.position}, "
                f"and not to the head that {INDEX} names"
            )

    def secrets(self) -> dict[int, Secret]:
        """By the workload's id."""
        listed = _SECRETS.validate_json(self._only_file(SECRETS))
        shared = {each.key: each for each in listed.values()}
        return {id: shared[each.key] for id, each in listed.items()}

    def access(self) -> dict[str, str]:
        """The text of each file in the home's folder `access`."""
        return _FILES.validate_json(self._only_file(ACCESS))

    def _only_file(self, folder: str) -> bytes:
        paths = self.index.within(folder)
        return gzip.decompress(self.read(paths[0])) if paths else b"{}"


def read_saved_log(path: Path) -> Iterator[Record]:
    """Of a backup, or of an export."""
    return Backup(path).records() if path.is_dir() else read_export(path)
