"""The files that `mmpca predict` writes for each image, stack or video."""

import contextlib
from collections.abc import Callable, Collection, Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ...datasets.images import Header, Raster, read_header
from ...utils.classes import has_background
from ...utils.errors import InputError
from ...utils.output_folder import OutputFolder
from ...utils.output_names import paths_below_common_folder, unique_stems
from ...utils.progress import progress
from ..image_files import VIDEO_SUFFIXES, require_apart
from ..image_stream import Job, predict_jobs
from ..prediction import Prediction, check_limits
from ..predictor import Predictor
from .annotations import CocoImage, coco_file
from .encoding import tiff_stack
from .image_outputs import (
    AXES,
    CUTOUTS,
    ENDINGS,
    PICTURES,
    ImageOutputs,
    Source,
    json_bytes,
    separates_objects,
)
from .object_table import Row, write_table

WHOLE_RUN_FILES = {'coco': 'annotations.json', 'objects': '../objects.csv'}
SLICE_DIGITS, FRAME_DIGITS = 4, 6


class Unwritten(NamedTuple):
    """What an image adds to the files that it shares with others."""

    arrays: dict[str, np.ndarray]
    coco: CocoImage | None
    rows: list[Row]


class PredictionFiles:
    """The outputs of `kinds` for `paths`. Making one checks that nothing in `out` would be lost.

    The usual kinds are masks and overlays, with cut-outs of still images.
    """

    def __init__(
        self,
        predictor: Predictor,
        paths: list[Path],
        out: Path,
        kinds: Collection[str] | None = None,
        threshold: float | None = None,
        min_area: int = 0,
    ) -> None:
        check_limits(predictor.classes, threshold, min_area)
        self.predictor, self.threshold, self.min_area = predictor, threshold, min_area
        if CUTOUTS & set(kinds or ()) and not has_background(predictor.classes):
            raise InputError(
                f'This model has no background to cut away (class 0 is {predictor.classes[0]}): '
                'leave the cut-outs out of --outputs.'
            )
        self._failures: list[str] = []
        self._coco_images: list[CocoImage] = []
        self._rows: list[Row] = []
        self.sources: dict[Path, Source] = {}
        for path, stem, parts in zip(
            paths, unique_stems(paths), paths_below_common_folder(paths), strict=True
        ):
            with self._skipping_bad_input():
                self.sources[path] = self._source(path, stem, '/'.join(parts), kinds)
        self._require_no_clash()
        wanted = {kind for source in self.sources.values() for kind in source.kinds}
        names = {kind: list(self._names(out / kind)) for kind in wanted}
        require_apart(paths, (out / kind / name for kind in names for name in names[kind]))
        self.folders = {kind: OutputFolder(out / kind, names[kind]) for kind in names}

    def write_all(self) -> list[str]:
        """Returns the messages for the files that were skipped."""
        unreadable = len(self._failures)
        singles = [source for source in self.sources.values() if not source.digits]
        if singles:
            jobs = (
                Job(each.path, each.stem, each.header.size, header=each.header) for each in singles
            )
            for outcome in self._outcomes(jobs, 'Predicting', len(singles)):
                with self._skipping_bad_input():
                    self._collect(outcome)
        for source in self.sources.values():
            if source.digits:
                with self._skipping_bad_input():
                    self._write_series(source)
        if len(self._failures) - unreadable < len(self.sources):
            self._write_whole_run_files()
        return self._failures

    def _source(self, path: Path, stem: str, name: str, asked: Collection[str] | None) -> Source:
        is_video = path.suffix.lower() in VIDEO_SUFFIXES
        kinds = set(asked or ('masks', 'overlays'))
        if not asked and not is_video and has_background(self.predictor.classes):
            kinds.add('cutouts')
        if separates_objects(self.predictor):
            kinds.add('instances')
        if is_video:
            return Source(
                path, stem, name, Header((0, 0), 0), kinds, FRAME_DIGITS, {'overlays'} & kinds
            )
        header = read_header(path)
        if header.georeference and kinds & {'coco', 'labelme'}:
            kinds.add('geojson')
        if None in self.predictor.coding.pages_of(path):
            return Source(path, stem, name, header, kinds)
        return Source(path, stem, name, header, kinds, SLICE_DIGITS, kinds & set(AXES))

    def _require_no_clash(self) -> None:
        series = {each.stem.casefold(): each for each in self.sources.values() if each.digits}
        for source in self.sources.values():
            stem, _, number = source.stem.casefold().rpartition('_')
            other = series.get(stem)
            if other and _is_numbered(number, other) and set(other.kinds) - set(other.joined):
                raise InputError(
                    f'{source.path} has the name of a slice or a frame of {other.path}, so their '
                    'outputs would clash: predict them apart, each with its own --out.'
                )

    def _names(self, folder: Path) -> Iterator[str]:
        """Those that this run may write or remove."""
        kind = folder.name
        if kind in WHOLE_RUN_FILES:
            yield WHOLE_RUN_FILES[kind]
        for source in self.sources.values():
            yield from (source.stem + ending for ending in ENDINGS[kind])
            yield from (path.name for path in _numbered_files(folder, source))

    @contextlib.contextmanager
    def _skipping_bad_input(self) -> Iterator[None]:
        try:
            yield
        except InputError as error:
            self._failures.append(str(error))

    def _outcomes(
        self, jobs: Iterable[Job], description: str, total: int
    ) -> Iterable[Unwritten | InputError]:
        kinds = set(self.folders)
        outcomes = predict_jobs(
            self.predictor,
            jobs,
            self._write,
            needs_pixels=bool(kinds & PICTURES),
            probabilities=bool(kinds & {'probabilities', 'soft-cutouts', 'objects'}),
            threshold=self.threshold,
            min_area=self.min_area,
        )
        return progress(outcomes, description, total)

    def _collect(self, outcome: Unwritten | InputError) -> Unwritten:
        if isinstance(outcome, InputError):
            raise outcome
        self._coco_images += filter(None, [outcome.coco])
        self._rows += outcome.rows
        return outcome

    def _write_series(self, source: Source) -> None:
        """A stack or a video. If it fails, no file that its images share has any of them."""
        coco_count, row_count = len(self._coco_images), len(self._rows)
        try:
            with contextlib.ExitStack() as files:
                jobs, total, writers = self._open_series(source, files)
                for kind in source.kinds:
                    for stale in _numbered_files(self.folders[kind].path, source):
                        stale.unlink()
                earlier = 0
                for outcome in self._outcomes(jobs, f'Predicting {source.stem}', total):
                    arrays, _, rows = self._collect(outcome)
                    if 'objects' in arrays:  # in one stack, one number would mean one object
                        arrays['objects'][arrays['objects'] > 0] += earlier
                        for number, row in enumerate(rows, start=earlier + 1):
                            row['id'] = number
                        earlier += len(rows)
                    for kind, values in arrays.items():
                        writers[kind](values)
        except InputError:
            del self._coco_images[coco_count:], self._rows[row_count:]
            raise

    def _open_series(
        self, source: Source, files: contextlib.ExitStack
    ) -> tuple[Iterable[Job], int, dict[str, Callable[[np.ndarray], None]]]:
        """Its jobs, their number, and for each joined kind a function that adds an image."""
        path, header, writers = source.path, source.header, {}
        if source.digits == SLICE_DIGITS:
            for kind in source.joined:
                draft = files.enter_context(self.folders[kind].draft(f'{source.stem}.tif'))
                writers[kind] = files.enter_context(tiff_stack(draft, header, AXES[kind]))
            jobs = (
                Job(path, source.stem_of(n), header.size, n, None, header)
                for n in range(header.slices)
            )
            return jobs, header.slices, writers
        from ..video import Video  # PyAV is slow to import

        video = Video(path)
        for kind in source.joined:
            draft = files.enter_context(self.folders[kind].draft(f'{source.stem}.mp4'))
            writers[kind] = files.enter_context(video.writer(draft))
        frames = enumerate(video.frames())
        jobs = (Job(path, source.stem_of(n), frame.shape[:2], n, frame) for n, frame in frames)
        return jobs, video.expected_frames, writers

    def _write(self, job: Job, raster: Raster | None, result: Prediction) -> Unwritten:
        """Write the files of one image. It runs in a thread."""
        source = self.sources[job.path]
        outputs = ImageOutputs(self.predictor, source, job, raster, result)
        for kind in source.kinds:
            if kind not in source.joined:
                folder = self.folders[kind]
                for ending, content in outputs.files(kind, folder.path):
                    folder.write(job.stem + ending, content)
        return Unwritten(
            {kind: outputs.array(kind) for kind in source.joined},
            outputs.coco_image() if 'coco' in source.kinds else None,
            outputs.rows() if 'objects' in source.kinds else [],
        )

    def _write_whole_run_files(self) -> None:
        if 'coco' in self.folders:
            content = coco_file(self._coco_images, self.predictor.classes)
            self.folders['coco'].write(WHOLE_RUN_FILES['coco'], json_bytes(content))
        if 'objects' in self.folders:
            with self.folders['objects'].draft(WHOLE_RUN_FILES['objects']) as draft:
                write_table(draft, self._rows)


def _numbered_files(folder: Path, source: Source) -> list[Path]:
    """Those of the source's single slices or frames."""
    if not source.digits or folder.name in source.joined or not folder.is_dir():
        return []
    parts = {path: path.stem.rpartition('_') for path in folder.iterdir()}
    return [
        path
        for path, (stem, _, number) in parts.items()
        if stem == source.stem and _is_numbered(number, source)
    ]


def _is_numbered(text: str, source: Source) -> bool:
    return text.isdecimal() and text == f'{int(text):0{source.digits}}'
