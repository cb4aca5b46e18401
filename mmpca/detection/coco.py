"""COCO's JSON format: polygons, run lengths and crowds."""

import functools
import json
import unicodedata
from pathlib import Path
from typing import Any

from mmdet.registry import DATASETS

from ..datasets.folder import data_folder
from ..datasets.images import photo_size
from ..datasets.instance_masks import box_of, decode_mask, encode_mask
from ..errors import InputError, first_few
from .instances import InstanceDataset, Record


@DATASETS.register_module()
class CocoInstanceDataset(InstanceDataset):
    """Unlike MMDet's `CocoDataset`, it takes its classes from the file, and checks the photos.

    Args:
        ann_file, photo_folder: Inside `data_root`, which is `MMPCA_DATA` by default.
        classes: The names of the categories to keep, in the order of their labels. By default
            all, in the order of their ids.
        **kwargs: `pipeline`, `test_mode` and the rest of MMDet's `BaseDetDataset`.
    """

    def __init__(
        self,
        ann_file: str,
        photo_folder: str = 'images',
        data_root: str | None = None,
        classes: list[str] | None = None,
        **kwargs: Any,
    ) -> None:
        root = data_folder(data_root)
        path = root / ann_file
        try:
            content = json.loads(path.read_bytes())
            names, labels = _labels(content['categories'], classes, path)
            records = {
                image['id']: _record(image, root / photo_folder, path)
                for image in content['images']
            }
            if len(records) < len(content['images']):
                raise InputError(f'Two images in {path} have the same id: give each its own.')
            for annotation in content['annotations']:
                if (label := labels[annotation['category_id']]) is not None:
                    record = records[annotation['image_id']]
                    record['instances'] += _instances(annotation, label, record, path)
        except OSError as error:
            raise InputError(
                f'Cannot read {path} ({error.strerror}): check MMPCA_DATA, data_root and ann_file.'
            ) from None
        except InputError:
            raise
        except (KeyError, TypeError, ValueError) as error:
            cause = f'it lacks the key or id {error}' if isinstance(error, KeyError) else error
            raise InputError(
                f'{path} is not valid COCO JSON ({cause}): export it again as COCO instances.'
            ) from None
        super().__init__(list(records.values()), path, metainfo={'classes': names}, **kwargs)


def _labels(
    categories: list[dict], wanted: list[str] | None, path: Path
) -> tuple[list[str], dict[Any, int | None]]:
    """The class names, and for each category id its label, or None if it is left out."""
    composed = functools.partial(unicodedata.normalize, 'NFC')  # macOS stores accents apart
    found = dict(sorted((each['id'], composed(str(each['name']))) for each in categories))
    wanted = [wanted] if isinstance(wanted, str) else wanted
    names = list(dict.fromkeys(map(composed, wanted or found.values())))
    if unknown := [name for name in names if name not in found.values()]:
        raise InputError(
            f'{path} has no category {first_few(unknown)}: set classes to some of '
            f'{first_few(list(found.values()), 10)}.'
        )
    return names, {key: names.index(name) if name in names else None for key, name in found.items()}


def _record(image: dict, folder: Path, path: Path) -> Record:
    name = str(image['file_name']).replace('\\', '/')
    spellings = [folder / unicodedata.normalize(form, name) for form in ('NFC', 'NFD')]
    photo = next(filter(Path.is_file, spellings), None)
    if photo is None:
        raise InputError(f'{path} lists {name}, which is not in {folder}: set photo_folder.')
    height, width = photo_size(photo)
    if (int(image['height']), int(image['width'])) != (height, width):
        raise InputError(
            f'{photo} is {width}×{height} when upright, but {path} says '
            f'{image["width"]}×{image["height"]}: use the photos as they were when labelled.'
        )
    return dict(img_path=str(photo), height=height, width=width, instances=[])


def _instances(annotation: dict, label: int, record: Record, path: Path) -> list[dict[str, Any]]:
    """One, with the box of its mask, or none if that covers no pixel."""
    stored, size = annotation.get('segmentation'), (record['height'], record['width'])
    if not stored:
        raise InputError(
            f'Annotation {annotation.get("id")} in {path} has no segmentation: export polygons or '
            'masks, not only boxes.'
        )
    if isinstance(stored, list):
        stored = [points for points in stored if len(points) >= 6]
        if not stored:
            return []
    else:
        counts = stored['counts']
        covered = sum(counts) if isinstance(counts, list) else size[0] * size[1]
        if tuple(stored['size']) != size or covered != size[0] * size[1]:
            raise InputError(
                f'The mask of annotation {annotation.get("id")} in {path} does not have the size '
                f'of {record["img_path"]}: export it again.'
            )
        stored = encode_mask(decode_mask(stored, size))
    box, crowd = box_of(stored, size), int(annotation.get('iscrowd') or 0)
    if box[0] == box[2]:
        return []
    return [dict(bbox=box, bbox_label=label, ignore_flag=crowd, mask=stored)]
