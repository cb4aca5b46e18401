"""The files that `mmpca predict` writes for each image or video."""

import contextlib
import glob
import json
import os
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any

import numpy as np

from ...datasets.image_coding import ImageCoding
from ...datasets.images import photo_size
from ...datasets.tiff_rows import geo_tags
from ...utils.errors import InputError
from ...utils.output_folder import OutputFolder
from ...utils.output_names import unique_stems
from ...utils.progress import progress
from ..image_files import require_apart
from ..image_stream import Job, predict_jobs
from ..prediction import Prediction
from ..predictor import Predictor
from ..video import VIDEO_SUFFIXES, Video
from .annotations import coco_entry, coco_file, labelme_file
from .encoding import jpeg_bytes, png_bytes, tiff_bytes
from .pictures import cutout_picture, mask_picture, overlay_picture, soft_cutout_picture

# Each kind of output has a folder, and the endings that its files may have.
ENDINGS = {
    'masks': ('.png', '.tif'),
    'overlays': ('.jpg', '.mp4'),
    'cutouts': ('.png',),
    'soft-cutouts': ('.png',),
    'probabilities': ('.tif',),
    'labelme': ('.json',),
    'instances': ('.json',),
}
PICTURES = {'overlays', 'cutouts', 'soft-cutouts'}
COCO_FILE = 'annotations.json'


class PredictionFiles:
    """The outputs of `kinds` for `paths`. Making one checks that nothing in `out` would be lost."""

    def __init__(
        self, predictor: Predictor, paths: list[Path], out: Path, kinds: Collection[str]
    ) -> None:
        self.predictor = predictor
        self.kinds, self.jobs, self.videos = {*kinds, 'instances'}, [], {}
        for path, stem in zip(paths, unique_stems(paths), strict=True):
            if path.suffix.lower() in VIDEO_SUFFIXES:
                self.videos[path] = stem
            else:
                self.jobs += _jobs(path, stem, predictor.coding)
        stems = [job.stem for job in self.jobs]
        if len(set(stems)) < len(stems) or set(self.videos.values()) & {
            s.rpartition('_')[0] for s in stems
        }:
            raise InputError(
                'An image has the name of a slice or a frame of another file, so their outputs '
                'would clash: predict them apart.'
            )
        names = {kind: self._names(out, kind, stems) for kind in self.kinds}
        require_apart(paths, (out / kind / name for kind in names for name in names[kind]))
        self.folders = {kind: OutputFolder(out / kind, names[kind]) for kind in names}

    def write_all(self) -> list[str]:
        """Returns the messages for the files that were skipped."""
        outcomes = predict_jobs(self.predictor, self.jobs, self._write, bool(self.kinds & PICTURES))
        done = list(progress(outcomes, 'Predicting', len(self.jobs))) if self.jobs else []
        for path, stem in self.videos.items():
            try:
                self._write_video(Video(path), stem)
            except InputError as error:
                done.append(error)
        if 'coco' in self.kinds:
            entries = [each for each in done if isinstance(each, dict)]
            self.folders['coco'].write(COCO_FILE, _json(coco_file(entries, self.predictor.classes)))
        return [str(each) for each in done if isinstance(each, InputError)]

    def _names(self, out: Path, kind: str, stems: list[str]) -> list[str]:
        if kind == 'coco':
            return [COCO_FILE]
        frames = (
            p.stem for s in self.videos.values() for p in (out / kind).glob(f'{glob.escape(s)}_*')
        )
        return [
            stem + end for stem in (*stems, *self.videos.values(), *frames) for end in ENDINGS[kind]
        ]

    def _write(self, job: Job, pixels: Any, result: Prediction) -> dict[str, Any] | None:
        """Returns the image's entry in the COCO file, if there is one."""
        for kind, ending, content in self._files(job, pixels, result):
            self.folders[kind].write(job.stem + ending, content)
        if 'coco' not in self.kinds:
            return None
        return coco_entry(result, self.predictor.classes, self._link(job, 'coco'))

    def _files(self, job: Job, pixels: Any, result: Prediction) -> Iterator[tuple[str, str, bytes]]:
        is_frame, labels, palette = job.frame is not None, result.labels, self.predictor.palette
        kinds = self.kinds - {'overlays', 'cutouts', 'labelme'} if is_frame else self.kinds
        photo: Any = self.predictor.coding.preview(pixels) if kinds & PICTURES else None
        tags = [] if is_frame else geo_tags(job.path)
        if 'masks' in kinds:
            yield 'masks', '.png', png_bytes(mask_picture(labels, palette))
            if tags:
                yield 'masks', '.tif', tiff_bytes(labels, tags)
        if 'overlays' in kinds:
            yield 'overlays', '.jpg', jpeg_bytes(overlay_picture(photo, labels, palette))
        if 'cutouts' in kinds:
            yield 'cutouts', '.png', png_bytes(cutout_picture(photo, labels))
        if 'soft-cutouts' in kinds:
            cutout = soft_cutout_picture(photo, 1 - result.probabilities[0])
            yield 'soft-cutouts', '.png', png_bytes(cutout)
        if 'probabilities' in kinds:
            yield 'probabilities', '.tif', tiff_bytes(result.probabilities, tags)
        if 'labelme' in kinds:
            content = labelme_file(result, self.predictor.classes, self._link(job, 'labelme'))
            yield 'labelme', '.json', _json(content)
        if result.instances is not None:
            yield 'instances', '.json', _json(result.instances)

    def _write_video(self, video: Video, stem: str) -> None:
        def write(job: Job, frame: np.ndarray, result: Prediction) -> np.ndarray:
            for kind, ending, content in self._files(job, frame, result):
                self.folders[kind].write(job.stem + ending, content)
            return np.asarray(overlay_picture(frame, result.labels, self.predictor.palette))

        frames = enumerate(video.frames())
        jobs = (Job(video.path, f'{stem}_{n:06}', f.shape[:2], frame=f) for n, f in frames)
        overlays = predict_jobs(self.predictor, jobs, write)
        with contextlib.ExitStack() as stack:
            add = None
            if 'overlays' in self.kinds:
                draft = stack.enter_context(self.folders['overlays'].draft(f'{stem}.mp4'))
                add = stack.enter_context(video.writer(draft))
            for overlay in progress(overlays, 'Predicting frames', video.expected_frames):
                if isinstance(overlay, InputError):
                    raise overlay
                if add:
                    add(overlay)

    def _link(self, job: Job, kind: str) -> str:
        """The way from an annotation file to its image."""
        try:
            return Path(
                os.path.relpath(job.path.resolve(), self.folders[kind].path.resolve())
            ).as_posix()
        except ValueError:  # they are on different Windows drives
            return job.path.absolute().as_posix()


def _jobs(path: Path, stem: str, coding: ImageCoding) -> list[Job]:
    """One, or one for each slice of a stack."""
    try:
        size, pages = photo_size(path), coding.pages_of(path)
    except InputError:  # reading it will say why, unless it is only too large to be read whole
        return [Job(path, stem, (0, 0))]
    return [Job(path, stem if n is None else f'{stem}_{n:04}', size, n) for n in pages]


def _json(content: Any) -> bytes:
    return json.dumps(content).encode()
