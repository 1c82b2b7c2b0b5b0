"""What the page can ask of the folder as a whole. Each answer is ready to be sent as JSON."""

import threading
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from uieplug.errors import UsageError
from uieplug.files import hash_of
from uieplug.media.folders import real
from uieplug.pipeline.edit import Edit
from uieplug.studio.checks import Checks
from uieplug.studio.choices import RANGES, Sharing, by_name
from uieplug.studio.exporting.unfinished import read_unfinished, record_of
from uieplug.studio.journal import Journal
from uieplug.studio.library import Library, LibraryFile
from uieplug.studio.methods import Methods, looks
from uieplug.studio.steady.folders import SteadyFolders

if TYPE_CHECKING:  # the first thumbnails do without these
    from uieplug.studio.exporting.export import Export, ExportOutcome
    from uieplug.studio.exporting.results import ExportedFiles


class Studio:
    def __init__(self, folder: Path, out: Path, methods: Methods, encoder: str | None) -> None:
        self.library, self._methods = Library(folder, out), methods
        self.journal, self._encoder = Journal(self.library.root, out), encoder
        self.checks, self.steady = Checks(self.library), SteadyFolders(self.library, self.journal)
        self.key = hash_of(f"{self.library.root}\0{real(out)}")
        self._unfinished = read_unfinished(record_of(self.library.root, out))
        self._export: Export | None = None
        self._outcomes: dict[LibraryFile, ExportOutcome] = {}
        """Of the exports before that one."""
        self._exports, self._starting = 0, threading.RLock()

    @property
    def is_exporting(self) -> bool:
        return bool(self._export and self._export.is_running)

    def listing(self) -> dict[str, Any]:
        library, (items, passed_over) = self.library, self.library.scan()
        self.checks.add(items)
        self.steady.read(anew=True)
        edits = self.journal.edits_of(item.name for item in items)
        written = {edit: edit and edit.to_dict() for edit in set(edits)}
        return {
            "key": self.key,
            "folder": str(library.root),
            "name": library.root.name or str(library.root),
            "out": str(library.out.absolute()),
            "files": [
                item._asdict() | {"edit": written[edit]}
                for item, edit in zip(items, edits, strict=True)
            ],
            "passed_over": passed_over,
            "folders": self.steady.news(),
            "defaults": Edit().to_dict(),
            "ranges": RANGES,
            "looks": looks(),
            "sharing": self.journal.sharing.to_dict(),
        }

    def files(self) -> dict[str, dict[str, Any]]:
        """All that is known of each, by its id. The page asks when the news' revision changes."""
        self.steady.read()
        self._exported.read()
        items = self.library.known()
        return self._records(items, self.journal.edits_of(item.name for item in items))

    def news(self, is_idle: bool) -> dict[str, Any]:
        """A page that has nothing else to ask lends its time to trying files."""
        self._take_up_unfinished()
        self.steady.keep_fitting()
        if is_idle and not self.is_exporting:
            self.checks.go_on()
        export, folders = self._export, self.steady.news()
        progress = export and export.news()  # first, so that the revision covers all that it tells
        changes = self.checks.revision, self._exports, export and export.revision, folders
        return {
            "revision": hash_of(ascii(changes)),
            "unchecked": self.checks.left,
            "folders": folders,
            "export": progress,
        }

    def save(self, message: object) -> dict[str, dict[str, Any]]:
        """From the changed controls by their files' ids, all or none, to those files' records."""
        changes = {self.library[id]: by_name(each) for id, each in by_name(message).items()}
        edits = self.journal.change({item.name: each for item, each in changes.items()})
        return self._records(list(changes), [*edits])

    def set_steadiness(self, message: object) -> dict[str, dict[str, Any]]:
        self.steady.change(message)
        return self.steady.news()

    def export(self, message: object) -> None:
        ids, given = (by_name(message).get(key) for key in ("ids", "sharing"))
        if not (isinstance(ids, list) and ids):
            raise UsageError("there is nothing to export")
        items, sharing = [self.library[id] for id in ids], Sharing.asked_for(given)
        with self._starting:
            self._require_no_export()
            self.journal.save_sharing(sharing)
            self._run(self._new_export(items, sharing), items)

    def resume(self, _: object) -> None:
        """The job passes over what is finished. The edits are those of now."""
        if self._export is None:
            raise UsageError("there is no export to resume")
        self._run(self._export, self._export.items)

    def replace_kept(self, message: object) -> None:
        """The message repeats their count, so that no tab agrees to more than it has shown."""
        kept = self._export.kept if self._export else []
        if not (self._export and kept and by_name(message).get("count") == len(kept)):
            raise UsageError("another export has been made since; export again")
        self._run(self._export, kept, is_confirmed=True)

    def cancel(self, _: object = None) -> None:
        if self._export:
            self._export.cancel()

    def keep_earlier(self, _: object) -> None:
        if self._export:
            self._export.keep_earlier()

    def dismiss(self, _: object) -> None:
        if self._export:
            self._export.dismiss()

    def reveal(self, message: object) -> None:
        """Opens the output folder, or a subfolder of it, in the file manager."""
        from uieplug.studio.start.file_manager import show_folder

        show_folder(self.library.out / (Sharing.asked_for(message).subfolder or ""))

    def close(self) -> None:
        self.cancel()
        self.steady.close()
        if self._export:
            self._export.wait()

    @cached_property
    def _exported(self) -> "ExportedFiles":
        from uieplug.studio.exporting.results import ExportedFiles

        (exported := ExportedFiles(self.library.out, self._methods)).read()
        return exported

    def _records(
        self, items: list[LibraryFile], edits: list[Edit | None]
    ) -> dict[str, dict[str, Any]]:
        return {item.id: self._record(item, edit) for item, edit in zip(items, edits, strict=True)}

    def _record(self, item: LibraryFile, edit: Edit | None) -> dict[str, Any]:
        """What is not so of it is left out."""
        source, problem = self.checks.look_at(item)
        record: dict[str, Any] = {"edit": edit and edit.to_dict()}
        record["problem"] = self.library.in_plain_words(problem)
        if source:
            record["version"] = f"{source.size:x}-{source.changed:x}"
            found = self._exported.of(item, source, edit or Edit(), self.steady.fit_of(item))
            record["exported"], record["flags"] = found
            latest = self._export and self._export.outcomes.get(item)
            if (outcome := latest or self._outcomes.get(item)) and outcome.source == source:
                record["failure" if outcome.state == "failed" else "note"] = outcome.words
        return {key: value for key, value in record.items() if value}

    def _take_up_unfinished(self) -> None:
        with self._starting:
            if not (self._unfinished and self.library.known()):
                return
            from uieplug.studio.exporting.export import ExportOutcome

            ids, sharing = set(self._unfinished.ids), self._unfinished.sharing
            items = [item for item in self.library.known() if item.id in ids]
            records = self._records(items, self.journal.edits_of(item.name for item in items))
            self._unfinished = None
            if items:
                self._new_export(items, sharing).outcomes.update(
                    (item, ExportOutcome("written"))
                    for item in items
                    if (sharing.subfolder or "") in records[item.id].get("exported", ())
                )

    def _require_no_export(self) -> None:
        if self.is_exporting:
            raise UsageError("an export is running already")

    def _new_export(self, items: list[LibraryFile], sharing: Sharing) -> "Export":
        from uieplug.studio.exporting.export import Export

        self._outcomes |= self._export.outcomes if self._export else {}
        self._export, self._unfinished = Export(self.library, items, sharing), None
        self._exports += 1
        return self._export

    def _run(self, export: "Export", items: list[LibraryFile], is_confirmed: bool = False) -> None:
        from uieplug.studio.exporting.job import ExportOrder

        with self._starting:
            self._require_no_export()
            self.steady.read()
            saved = zip(items, self.journal.edits_of(item.name for item in items), strict=True)
            edits = {item: (edit or Edit(), self.steady.fit_of(item)) for item, edit in saved}
            fits = {fit for item, (_, fit) in edits.items() if fit and not item.is_clip}
            photos = {fit: self.steady.photos_of(fit) for fit in fits}
            folder, out = self.library.folder, self.library.out.absolute()
            export.run(
                ExportOrder(folder, out, edits, photos, export.sharing, self._encoder, is_confirmed)
            )
