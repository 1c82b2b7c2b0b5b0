"""What the page can ask of the folder as a whole. Each answer is ready to be sent as JSON."""

import threading
from pathlib import Path
from typing import TYPE_CHECKING, Any

from uieplug.errors import UsageError
from uieplug.files import hash_of
from uieplug.media.folders import real
from uieplug.pipeline.edit import Edit
from uieplug.studio.choices import RANGES, Sharing, by_name
from uieplug.studio.journal import Journal
from uieplug.studio.library import Library, LibraryFile

if TYPE_CHECKING:
    from uieplug.studio.exporting.export import Export


class Studio:
    def __init__(self, folder: Path, out: Path) -> None:
        self.library = Library(folder, out)
        self.journal = Journal(self.library.root, out)
        self.key = hash_of(f"{self.library.root}\0{real(out)}")
        self._export: Export | None = None
        self._starting = threading.Lock()

    @property
    def is_exporting(self) -> bool:
        return bool(self._export and not self._export.is_over)

    def listing(self) -> dict[str, Any]:
        library, (items, passed_over) = self.library, self.library.scan()
        edits = self.journal.edits_of(item.name for item in items)
        written = {edit: edit and edit.to_dict() for edit in set(edits)}
        return {
            "folder": str(library.root),
            "name": library.root.name or str(library.root),
            "out": str(library.out.absolute()),
            "files": [
                item._asdict() | {"edit": written[edit]}
                for item, edit in zip(items, edits, strict=True)
            ],
            "passed_over": passed_over,
            "defaults": Edit().to_dict(),
            "ranges": RANGES,
            "sharing": self.journal.sharing.to_dict(),
        }

    def flags(self) -> dict[str, str]:
        """Of the results in the output folder, and in the last export's subfolder."""
        from uieplug.studio.exporting.results import flags_of  # the first thumbnails do without

        out = self.library.out
        latest = out / (self.journal.sharing.subfolder or "")
        return flags_of(self.library, dict.fromkeys([latest, out]))

    def edits(self) -> dict[str, dict[str, Any]]:
        """By the files' ids, for a page that comes back to the front."""
        items = self.library.known()
        edits = zip(items, self.journal.edits_of(item.name for item in items), strict=True)
        return {item.id: edit.to_dict() for item, edit in edits if edit}

    def save(self, message: object) -> dict[str, dict[str, Any]]:
        """From the changed controls by their files' ids, all or none, to the whole edits."""
        changes = by_name(message)
        edits = self.journal.change({self.library[id].name: by_name(changes[id]) for id in changes})
        return {id: edit.to_dict() for id, edit in zip(changes, edits, strict=True)}

    def export(self, message: object) -> None:
        ids, sharing = (by_name(message).get(key) for key in ("ids", "sharing"))
        if not (isinstance(ids, list) and ids):
            raise UsageError("there is nothing to export")
        self._start([self.library[id] for id in ids], Sharing.from_dict(sharing))

    def resume(self, _: object) -> None:
        """The job passes over what is finished. The edits are those of now."""
        if self._export is None:
            raise UsageError("there is no export to resume")
        order = self._export.order
        self._start(list(order.edits), order.sharing, order.is_confirmed)

    def replace_kept(self, message: object) -> None:
        """The message repeats their count, so that no tab agrees to more than it has shown."""
        kept = self._export.kept if self._export else []
        if not (self._export and kept and by_name(message).get("count") == len(kept)):
            raise UsageError("another export has been made since; export again")
        self._start(kept, self._export.order.sharing, is_confirmed=True)

    def cancel(self, _: object = None) -> None:
        if self._export:
            self._export.cancel()

    def news(self, since: int) -> dict[str, Any]:
        return self._export.news(since) if self._export else {"phase": "idle", "outcomes": []}

    def reveal(self, message: object) -> None:
        """Opens the output folder, or a subfolder of it, in the file manager."""
        from uieplug.studio.start.file_manager import show_folder

        show_folder(self.library.out / (Sharing.from_dict(message).subfolder or ""))

    def close(self) -> None:
        if self._export:
            self._export.cancel()
            self._export.wait()

    def _start(
        self, items: list[LibraryFile], sharing: Sharing, is_confirmed: bool = False
    ) -> None:
        from uieplug.studio.exporting.export import Export  # the first thumbnails do without
        from uieplug.studio.exporting.job import ExportOrder

        with self._starting:
            if self.is_exporting:
                raise UsageError("an export is running already")
            self.journal.save_sharing(sharing)
            saved = self.journal.edits_of(item.name for item in items)
            edits = {item: edit or Edit() for item, edit in zip(items, saved, strict=True)}
            folder, out = self.library.folder, self.library.out
            self._export = Export(ExportOrder(folder, out, edits, sharing, is_confirmed))
