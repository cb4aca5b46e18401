"""Model-labelled masks: a teacher's predictions for a data set's unlabelled images."""

import shutil
from pathlib import Path

import numpy as np
from PIL import Image

from ..datasets.image_coding import file_digest
from ..datasets.masks.coding import IGNORE
from ..datasets.samples import Data
from ..datasets.unlabelled import model_label_name, unlabelled_images
from ..engine.image_stream import Job, predict_jobs
from ..engine.outputs.encoding import png_bytes
from ..engine.prediction import Prediction
from ..engine.predictor import load
from ..utils.atomic import atomic_path, write_atomic
from ..utils.errors import InputError, first_few
from ..utils.progress import progress

FOLDER, TEACHER_FILE = 'model-labelled', 'teacher.txt'


def label_with(teacher: str, data: Data, work_dir: Path, device: str | None = None) -> Path:
    """Write the masks, as the data's class numbers, into a folder of `work_dir`. Returns that.

    Any masks there are of a start that failed, perhaps with another teacher or other images.
    """
    folder, images = work_dir / FOLDER, unlabelled_images(data)
    if not images:
        raise InputError(
            f'{data.root} has no unlabelled training image for the teacher to label: put some '
            'beside the labelled images, or leave --teacher out.'
        )
    model = load(teacher, device)
    numbers = np.full(IGNORE + 1, IGNORE, np.uint8)  # where an image has no data
    numbers[: len(model.classes)] = _class_numbers(model.classes, data.classes, teacher)
    jobs = [
        Job(image.path, model_label_name(image, page), image.size, page)
        for image in images
        for page in data.photo_coding.pages_of(image.path)
    ]
    with atomic_path(folder) as draft:

        def write(job: Job, pixels: object, result: Prediction) -> None:
            write_atomic(draft / job.stem, png_bytes(Image.fromarray(numbers[result.labels])))

        outcomes = predict_jobs(model, jobs, write, needs_pixels=False)
        for error in filter(None, progress(outcomes, 'Labelling', len(jobs))):
            raise error
        write_atomic(draft / TEACHER_FILE, _identity(teacher))
        if (folder / TEACHER_FILE).exists():
            shutil.rmtree(folder)
    print(f'{teacher} has labelled {len(jobs)} images. Its masks are in {folder}')
    return folder


def is_teacher_of(teacher: str, work_dir: Path) -> bool:
    """Whether this model made the masks in `work_dir`. Release 0.2.0 noted only its path."""
    note = work_dir / FOLDER / TEACHER_FILE
    return note.is_file() and note.read_text('utf-8') in (_identity(teacher), teacher)


def _identity(teacher: str) -> str:
    path = Path(teacher).expanduser()
    return file_digest(str(path)) if path.is_file() else teacher


def _class_numbers(theirs: list[str], own: list[str], teacher: str) -> np.ndarray:
    """For each of the teacher's classes, the data's: by name, or else by number."""
    if set(theirs) <= set(own):
        return np.array([own.index(name) for name in theirs], np.uint8)
    if len(theirs) != len(own) or any(
        own.index(n) != theirs.index(n) for n in set(theirs) & set(own)
    ):
        raise InputError(
            f'{teacher} has the classes {first_few(theirs)}, but the data has {first_few(own)}: '
            'use a teacher that was trained on these classes.'
        )
    return np.arange(len(own), dtype=np.uint8)
