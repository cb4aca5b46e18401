"""The images of a partly labelled data set that have no annotation, and masks made for them."""

from pathlib import Path
from typing import NamedTuple

from .image_coding import file_digest
from .images import photo_size
from .masks.coding import MaskCoding
from .samples import Data, Sample
from .splits import copy_keys


class Unlabelled(NamedTuple):
    path: Path
    digest: str
    size: tuple[int, int]


def unlabelled_images(data: Data) -> list[Unlabelled]:
    """Those that may be trained on: none of a held-out split, and no copy of a labelled image."""
    taken = {key for sample in data.samples for key in sample.copy_keys}
    images = {}
    for path in map(Path, data.unlabelled):
        digest = file_digest(str(path))
        if taken.isdisjoint(copy_keys(path.stem, digest)):
            images[digest] = Unlabelled(path, digest, photo_size(path))
    return list(images.values())


def model_label_name(image: Unlabelled, page: int | None) -> str:
    """By the image's content, so that a mask never pairs with an image that has changed."""
    return f'{image.path.stem}_{image.digest}{"" if page is None else f"_{page}"}.png'


def model_labelled(data: Data, folder: Path) -> list[Sample]:
    """A training sample for each unlabelled image whose mask, of class numbers, is in `folder`."""
    coding = MaskCoding('ids')
    return [
        Sample(
            str(image.path),
            str(mask),
            image.path.stem,
            'train',
            page,
            image.size,
            image.digest,
            (),
            coding,
            (),
        )
        for image in unlabelled_images(data)
        for page in data.photo_coding.pages_of(image.path)
        if (mask := folder / model_label_name(image, page)).is_file()
    ]
