"""YOLO polygons: `data.yaml`, and in `labels/` a text file for each image in `images/`."""

import functools
import posixpath

import yaml

from ...utils.classes import default_names
from ...utils.errors import InputError, first_few
from ..masks.coding import IGNORE
from ..masks.drawing import Annotation, Drawing, rectangle
from ..scan import (
    SPLIT_WORDS,
    SUFFIXES,
    FileIndex,
    composed,
    name_of,
    parent_of,
    read_bytes,
    read_lines,
    split_named_in,
)
from .folders import splits_of_folders
from .listing import Item, JsonObject, Listing, Search, class_name, mentions, only_one, parsing

FORMAT = 'YOLO polygons'


def find(search: Search) -> Listing | None:
    scan, problems = search.scan, search.problems
    described = _description(search)
    if described is None:
        return None
    path, content = described
    with parsing(path, 'data.yaml'):
        names = _class_names(content.get('names') or _numbered_names(int(content['nc'])))
        splits = _splits(search, content, path)
    texts = {composed(file[:-4]): file for file in scan.with_suffix('.txt')}
    by_folder, described_splits = splits_of_folders(scan.images), set(splits.values())
    items, bare, used = [], [], set()
    for image in scan.images:
        stem = name_of(image)
        beside = '/labels/'.join(f'/{stem}'.rsplit('/images/', 1))[1:]
        text = texts.get(beside) or texts.get(stem)
        # A folder's name counts for a split of which the description says nothing.
        usual = by_folder[parent_of(image)]
        split = splits.get(image) or (None if usual in described_splits else usual)
        if not (split or text or (not splits and 'images/' in image)):
            problems.warn(f'{{n}} image[ is|s are] in no split of {path} (left out): {{}}.', image)
            continue
        sources = [scan.path(text), path] if text else [path]
        draw = functools.partial(_drawing, text and sources[0], names, path)
        items.append(Item(scan.path(image), stem, split, draw=draw, sources=sources))
        used.add(text)
        bare += [] if text else [items[-1]]
    if len(bare) == len(items):
        raise InputError(
            f'No image in {scan.root} has a YOLO label file: images/x.jpg needs labels/x.txt.'
        )
    # A whole split with no label files has not been labelled.
    labelled = {item.split for item in items if len(item.sources) > 1}
    for item in bare:
        if item.split in labelled:
            problems.warn(
                '{n} image[ has|s have] no label file, which in YOLO means no object: {}.',
                item.photo,
            )
        else:
            item.draw = None
    problems.warn(
        '{n} label file[ has|s have] no image (left out): {}.',
        *(file for file in texts.values() if file not in used and 'labels/' in file
          and not file.endswith('classes.txt')),
    )  # fmt: skip
    listing = Listing(FORMAT, items, classes=list(dict.fromkeys(names.values())))
    if splits:
        listing.split_rule, listing.list_folders = path, ()
    return listing


def _description(search: Search) -> tuple[str, JsonObject] | None:
    scan, found = search.scan, {}
    for file in scan.with_suffix('.yaml', '.yml'):
        path = scan.path(file)
        if file.count('/') <= 1 and (mentions(path, 'names') or mentions(path, 'nc:', 'train:')):
            try:
                # As text throughout, so that a class may be called "no" or "007".
                content = yaml.load(read_bytes(path), yaml.BaseLoader)
            except yaml.YAMLError as error:
                reason = ' '.join(str(error).split())
                raise InputError(f'{path} is not valid YAML ({reason}): correct it.') from None
            keys = set(content) if isinstance(content, dict) else set()
            if ('names' in keys and '/' not in file) or (
                'train' in keys and keys & {'names', 'nc'}
            ):
                found[file] = content
    found = {file: content for file, content in found.items() if '/' not in file} or found
    if len(found) > 1 and 'data.yaml' not in found:
        raise InputError(
            f'{scan.root} has {first_few(list(found))}: put the right one there as data.yaml.'
        )
    if found:
        file = 'data.yaml' if 'data.yaml' in found else next(iter(found))
        if 'kpt_shape' in found[file]:
            raise InputError(f'{scan.path(file)} describes keypoints: export polygons instead.')
        return scan.path(file), found[file]
    # Label Studio and labelImg write the names to a text file.
    lists = list(map(scan.path, scan.named('classes.txt')))
    if lists and any('labels/' in file for file in scan.with_suffix('.txt')):
        return lists[0], {'names': read_lines(only_one(lists, 'the classes'))}
    return None


def _numbered_names(count: int) -> list[str]:
    """From 1, as 0 is the background here."""
    if count >= IGNORE:
        raise ValueError(f'it has over {IGNORE - 1} classes')
    return default_names(count + 1)[1:]


def _class_names(names: str | list[str] | dict[str, str]) -> dict[int, str]:
    if isinstance(names, str):
        raise ValueError('names is no list')
    numbered = names.items() if isinstance(names, dict) else enumerate(names)
    return dict(sorted((int(number), class_name(name)) for number, name in numbered))


def _splits(search: Search, content: JsonObject, path: str) -> dict[str, str]:
    """Each image's. One that is in several stays in the first of train, test and val."""
    splits: dict[str, str] = {}
    entries = {
        SPLIT_WORDS[key.lower()]: v for key, v in content.items() if key.lower() in SPLIT_WORDS
    }
    folder = parent_of(search.scan.relative(path))
    written_base = content.get('path', '').replace('\\', '/')
    # Ultralytics looks in its `datasets` folder for a path that does not exist.
    bases = [posixpath.join(start, written_base) for start in (folder, 'datasets', '../datasets')]
    base = next((each for each in bases if (search.scan.root / each).is_dir()), bases[0])
    for split in ('train', 'test', 'val'):
        written = entries.get(split) or []
        for entry in [written] if isinstance(written, str) else written:
            if entry in ('null', '~'):
                continue
            joined = posixpath.join(base, entry)
            images = _images_at(search, joined) or _images_at(search, entry)
            # The data may lie elsewhere, as Ultralytics keeps it apart from its descriptions.
            if not images and base and (search.scan.root / joined).exists():
                search.scan.add(posixpath.normpath(base), '.txt', *SUFFIXES)
                images = _images_at(search, joined)
            if not images:
                report = search.problems.refuse if split == 'train' else search.problems.warn
                report(f'{path} names {{}}, where there are no images: correct the path.', entry)
            search.problems.warn(
                f'{path} puts {{n}} image[|s] of another split in {split} too, which is '
                'disregarded: {}.',
                *(image for image in images if splits.setdefault(image, split) != split),
            )
    return splits


def _images_at(search: Search, written: str) -> list[str]:
    """A folder or a list, at a path that may start anywhere on another computer."""
    scan = search.scan
    parts = posixpath.normpath(composed(written.replace('\\', '/'))).split('/')
    if parts == ['.']:
        return scan.images
    for tail in ('/'.join(parts[start:]) for start in range(len(parts))):
        if tail.endswith('.txt') and tail in scan.files:
            index = FileIndex(scan.images)
            found = {line: index.find(line, tail) for line in read_lines(scan.path(tail))}
            search.problems.refuse(
                f'{scan.path(tail)} lists {{}}, which is no image there, or several: '
                'correct the list.',
                *(line for line, files in found.items() if len(files) != 1),
            )
            return [files[0] for files in found.values() if len(files) == 1]
        # What is left of `test/images` must not be taken for all of `images`.
        inside = [file for file in scan.images if composed(file).startswith(tail + '/')]
        if inside and split_named_in(tail) == split_named_in('/'.join(parts[-2:])):
            return inside
    return []


def _drawing(path: str | None, names: dict[int, str], description: str) -> Drawing:
    annotations = []
    for number, line in enumerate(read_lines(path) if path else [], 1):
        try:
            label, *values = map(float, line.split())
        except ValueError:
            label, values = 0, []
        if len(values) < 4 or len(values) % 2:
            raise InputError(
                f'{path} has the line {line[:40]!r}: write a class number and then x y pairs, with '
                'spaces between them.'
            )
        if label not in names:
            raise InputError(
                f'{path} has class {label:g}, which {description} does not name: add it.'
            )
        annotation = Annotation(names[int(label)], f'line {number}')
        if len(values) == 4:
            x, y, width, height = values
            box = rectangle(x - width / 2, y - height / 2, x + width / 2, y + height / 2)
            annotations.append(annotation._replace(polygons=[box], is_rough=True))
        else:
            annotations.append(annotation._replace(polygons=[values]))
    return Drawing(annotations, normalised=True)
