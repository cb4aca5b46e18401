"""Model-labelled masks: a teacher's predictions for a data set's unlabelled images."""

from pathlib import Path

import numpy as np
from PIL import Image

from ..datasets.samples import Data
from ..datasets.unlabelled import model_label_name, unlabelled_images
from ..engine.image_stream import Job, predict_jobs
from ..engine.model_file import load
from ..engine.prediction import Prediction
from ..utils.atomic import atomic_path, write_atomic
from ..utils.errors import InputError, first_few
from ..utils.progress import progress
from ..visualization.encoding import png_bytes

FOLDER, TEACHER_FILE = 'model-labelled', 'teacher.txt'


def label_with(teacher: str, data: Data, work_dir: Path) -> Path:
    """Write the masks, as the data's class numbers, into a folder of `work_dir`. Returns that."""
    folder, images = work_dir / FOLDER, unlabelled_images(data)
    if not images:
        raise InputError(
            f'{data.root} has no unlabelled training image for the teacher to label: put some '
            'beside the labelled images, or leave --teacher out.'
        )
    if (folder / TEACHER_FILE).exists():  # of a run that is being resumed
        if (folder / TEACHER_FILE).read_text('utf-8') != teacher:
            raise InputError(f"{folder} holds another teacher's masks: choose another --work-dir.")
        return folder
    model = load(teacher)
    numbers = _class_numbers(model.classes, data.classes, teacher)
    jobs = [
        Job(image.path, model_label_name(image, page), image.size, page)
        for image in images
        for page in model.coding.pages_of(image.path)
    ]
    with atomic_path(folder) as draft:

        def write(job: Job, pixels: object, result: Prediction) -> None:
            write_atomic(draft / job.stem, png_bytes(Image.fromarray(numbers[result.labels])))

        outcomes = predict_jobs(model, jobs, write, needs_pixels=False)
        for error in filter(None, progress(outcomes, 'Labelling', len(jobs))):
            raise error
        write_atomic(draft / TEACHER_FILE, teacher)
    print(f'{teacher} has labelled {len(jobs)} images. Its masks are in {folder}')
    return folder


def _class_numbers(taught: list[str], own: list[str], teacher: str) -> np.ndarray:
    """For each of the teacher's classes, the data's: by name, or else by number."""
    if set(taught) <= set(own):
        return np.array([own.index(name) for name in taught], np.uint8)
    if len(taught) != len(own) or any(
        own.index(n) != taught.index(n) for n in set(taught) & set(own)
    ):
        raise InputError(
            f'{teacher} has the classes {first_few(taught)}, but the data has {first_few(own)}: '
            'use a teacher that was trained on these classes.'
        )
    return np.arange(len(own), dtype=np.uint8)
