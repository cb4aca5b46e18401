"""The images that a model has seen, which must not be used to score it."""

import logging
from collections.abc import Mapping, Sequence
from typing import Any

from mmengine.logging import print_log

from ..utils.config_parts import unwrap_dataset
from ..utils.errors import InputError, first_few
from .fingerprints import find_copies
from .samples import Data, Sample

TRAINED, VALIDATED = 'image_fingerprints', 'validation_fingerprints'


def seen_images(
    training: object, validation: object, earlier: Mapping[str, Any]
) -> dict[str, list[str]]:
    """The entries for a model's `dataset_meta`, from a run's two data sets.

    `earlier` is the `dataset_meta` of the weights that the run started from.
    """
    return {
        key: sorted({*earlier.get(key, ()), *_fingerprints(dataset)})
        for key, dataset in ((TRAINED, training), (VALIDATED, validation))
    }


def indices_among(samples: Sequence[Sample], fingerprints: Sequence[str]) -> set[int]:
    """Of the samples that are one of those images, or nearly the same."""
    copies = find_copies([sample.fingerprint for sample in samples], fingerprints)
    return {index for index, copy in enumerate(copies) if copy is not None}


def unseen(data: Data, samples: Sequence[Sample], dataset_meta: Mapping[str, Any]) -> list[int]:
    """The indices of the `samples` on which a model may be tested. The others are reported."""
    # Where the user's own splits divide copies, reading has said so, and the splits stand.
    own = [each.fingerprint for each in data.train + data.val] if data.is_split else []
    divided = indices_among(samples, own)
    trained, validated = (
        indices_among(samples, dataset_meta.get(key, [])) - divided for key in (TRAINED, VALIDATED)
    )
    if len(trained) == len(samples):
        raise InputError(
            f'The model was trained on all {len(samples)} test images in {data.root}, so their '
            'score would say nothing: give images that it has not seen.'
        )
    left_out = trained | validated
    if len(left_out) == len(samples):  # many configs validate on their test split
        left_out = trained
        warn('The model was validated on these images, so they may have chosen its weights.')
    if left_out:
        names = first_few([samples[index].name for index in sorted(left_out)], 3)
        warn(
            f'{len(left_out)} of the {len(samples)} images in {data.root} are left out, because '
            f'the model was trained or validated on them: {names}.'
        )
    return [index for index in range(len(samples)) if index not in left_out]


def warn(message: str) -> None:
    print_log(message, logger='current', level=logging.WARNING)


def _fingerprints(dataset: object) -> list[str]:
    """Upstream's data sets have no `samples`."""
    parts = unwrap_dataset(dataset)
    return [sample.fingerprint for part in parts for sample in getattr(part, 'samples', ())]
