"""The images of a partly labelled data set that have no annotation, and masks made for them."""

from pathlib import Path
from typing import NamedTuple

from .fingerprints import DIGEST_LENGTH, find_copies
from .groups import group_images
from .image_coding import ImageSummary, summarise_image
from .masks.coding import MaskCoding
from .samples import Data, Sample
from .survey import Survey, or_raise


class Unlabelled(NamedTuple):
    path: Path
    digest: str
    size: tuple[int, int]
    fingerprint: str


def unlabelled_images(data: Data) -> list[Unlabelled]:
    """Those that may be trained on: no copy of a labelled image, and none like a held-out one."""
    survey = Survey(data.root)
    files = or_raise(survey.of_files('images', summarise_image, data.unlabelled))
    survey.save()
    images = [
        Unlabelled(Path(path), first.digest, (first.size[0], first.size[1]), first.fingerprint)
        for path, first in zip(data.unlabelled, (ImageSummary(*f[0]) for f in files), strict=True)
    ]
    digests = {sample.fingerprint[:DIGEST_LENGTH] for sample in data.samples}
    kept = {
        image.digest: image
        for image, leaks in zip(images, _are_related_to_held_out(images, data), strict=True)
        if not leaks and image.digest[:DIGEST_LENGTH] not in digests
    }
    return list(kept.values())


def _are_related_to_held_out(images: list[Unlabelled], data: Data) -> list[bool]:
    """A near copy of a held-out image is, and so is one of a source that is all held out."""
    held_out, fingerprints = data.val + data.test, [image.fingerprint for image in images]
    everything: list[Unlabelled | Sample] = [*images, *held_out, *data.train]
    names = [each.path.stem for each in everything]
    groups = [group.name for group in group_images(names, [e.fingerprint for e in everything])]
    first_trained = len(images) + len(held_out)
    sources = set(groups[len(images) : first_trained]) - set(groups[first_trained:])
    copies = find_copies(fingerprints, [sample.fingerprint for sample in held_out])
    return [c is not None or group in sources for c, group in zip(copies, groups, strict=False)]


def model_label_name(image: Unlabelled, page: int | None) -> str:
    """By the image's content, so that a mask never pairs with an image that has changed."""
    return f'{image.path.stem}_{image.digest}{"" if page is None else f"_{page}"}.png'


def model_labelled(data: Data, folder: Path) -> list[Sample]:
    """A training sample for each unlabelled image whose mask, of class numbers, is in `folder`."""
    return [
        Sample(
            image_file=str(image.path),
            annotation_file=str(mask),
            name=image.path.stem,
            split='train',
            page=page,
            size=image.size,
            group=image.digest,
            coding=MaskCoding('ids'),
            class_pixels=(),
            fingerprint=image.fingerprint,
        )
        for image in unlabelled_images(data)
        for page in data.photo_coding.pages_of(image.path)
        if (mask := folder / model_label_name(image, page)).is_file()
    ]
