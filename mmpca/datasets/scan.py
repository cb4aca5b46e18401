"""The one scan of a folder, and what the words in its paths mean.

Paths are strings, relative and with forward slashes: pathlib is too slow for 20,000 files.
"""

import functools
import os
import re
import unicodedata
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path
from xml.etree import ElementTree

from ..utils.errors import InputError
from ..utils.output_folder import RECORD

SUFFIXES = (
    '.avif', '.bmp', '.gif', '.heic', '.heif', '.jfif', '.jp2', '.jpeg', '.jpg', '.pgm', '.png',
    '.ppm', '.tif', '.tiff', '.webp',
)  # fmt: skip
LOSSY = ('.jpg', '.jpeg', '.jfif', '.heic')
OTHER_FORMATS = {
    'a NIfTI volume': ('.nii', '.nii.gz'),
    'a DICOM file': ('.dcm', '.dicom'),
    'a medical volume': ('.mha', '.mhd', '.nrrd'),
    "a microscope's own file": ('.czi', '.lif', '.mrxs', '.nd2', '.ndpi', '.svs'),
    "a camera's raw file": ('.arw', '.cr2', '.cr3', '.dng', '.nef'),
    'a file of arrays': ('.h5', '.hdf5', '.mat', '.nc', '.npy', '.npz', '.zarr'),
    'a GDAL virtual raster (VRT)': ('.vrt',),
    'another kind of picture': ('.exr', '.jxl', '.psd'),
}
OUTPUT_MARKS = {RECORD, 'last_checkpoint'}
SYSTEM_FOLDERS = {'__MACOSX', '@eaDir', '@Recycle', '#recycle', '$RECYCLE.BIN'}
MASK_WORDS = {
    'ann', 'anno', 'annot', 'annotation', 'annotations', 'anns', 'groundtruth', 'groundtruths',
    'gt', 'gts', 'label', 'labels', 'lbl', 'manual', 'mask', 'masks', 'seg', 'segmentation',
    'segmentations', 'segs', 'target', 'targets', 'trimaps', 'truth', 'truths',
}  # fmt: skip
IMAGE_WORDS = {
    'frames', 'image', 'images', 'img', 'imgs', 'input', 'inputs', 'original', 'originals',
    'photo', 'photos', 'pictures', 'raw', 'rgb',
}  # fmt: skip
# What viewers, LabelMe and Cellpose add to the name of an image or of its folder.
PREVIEW = r'flows|(?:cache|cp_output|overlay|preview|thumb|thumbnail|visuali[sz]ation|viz)s?'
PREVIEW_FILE = re.compile(rf'(.+)[-_. ]({PREVIEW})', re.IGNORECASE)
CELLPOSE_PICTURES = tuple(f'_{kind}_cp_masks' for kind in ('cp_output', 'dP', 'flows', 'outlines'))
SPLIT_WORDS = {
    'train': 'train', 'training': 'train', 'val': 'val', 'valid': 'val', 'validation': 'val',
    'test': 'test', 'testing': 'test', 'tr': 'train', 'ts': 'test',
}  # fmt: skip
# A split's name may be joined to the next word, as in `trainingset`.
WORD = re.compile(
    r'(?i:(?:train(?:ing)?|val(?:id(?:ation)?)?|test(?:ing)?)'
    r'(?=annot|data|file|gt|image|img|label|list|mask|set|split))'
    r'|[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+|[^\W\d_]+'
)


def walk(folder: str | Path, skip_outputs: bool = False) -> Iterator[str]:
    """The files under `folder`, without hidden files or folders.

    `skip_outputs` also leaves out the subfolders that hold predictions or a training run.
    """
    ancestors: dict[str, frozenset[str]] = {}
    for parent, folders, files in os.walk(folder, followlinks=True):
        above, real = ancestors.get(os.path.dirname(parent), frozenset()), os.path.realpath(parent)
        is_output = skip_outputs and above and not OUTPUT_MARKS.isdisjoint(files)
        if is_output or real in above:  # the latter is a link to a folder that holds it
            folders.clear()
            continue
        ancestors[parent.rstrip(os.sep)] = above | {real}
        folders[:] = [name for name in folders if name[0] != '.' and name not in SYSTEM_FOLDERS]
        prefix = os.path.relpath(parent, folder).replace(os.sep, '/') + '/'
        prefix = '' if prefix == './' else prefix
        yield from (prefix + name for name in files if name[0] != '.')


def is_image(path: str) -> bool:
    return path.lower().endswith(SUFFIXES)


def composed(text: str) -> str:
    """macOS stores accents apart from their letters."""
    return unicodedata.normalize('NFC', text)


def name_of(path: str) -> str:
    """A path less an image's extension, however its accents and slashes are written."""
    name = composed(path.replace('\\', '/'))
    return name.rpartition('.')[0] if is_image(name) else name


def base_name(path: str) -> str:
    return path.rpartition('/')[2]


def parent_of(path: str) -> str:
    return path.rpartition('/')[0]


@functools.lru_cache(maxsize=4096)
def words_in(name: str) -> tuple[str, ...]:
    """`PedMasks_v2` has ped, masks, v and 2."""
    return tuple(word.lower() for word in WORD.findall(name))


@functools.lru_cache(maxsize=4096)
def split_named_in(path: str) -> str | None:
    """The split that the deepest part of `path` names, as `train2017` or `masks_val` do."""
    for part in reversed(path.split('/')):
        named = {SPLIT_WORDS[word] for word in words_in(part) if word in SPLIT_WORDS}
        if len(named) == 1:
            return named.pop()
    return None


@functools.lru_cache(maxsize=4096)
def role_of(folder: str) -> str | None:
    """`image` or `mask`, by the deepest part of the path that says either."""
    for words in map(words_in, reversed(folder.split('/'))):
        if words and re.fullmatch(PREVIEW, words[-1]):
            return None
        if not MASK_WORDS.isdisjoint(words) or words == ('figure', 'ground'):
            return 'mask'
        if not IMAGE_WORDS.isdisjoint(words) or words == ('jpegimages',):
            return 'image'
    return None


def may_be_preview(path: str) -> bool:
    """By its own name or its folder's. Windows keeps a folder's picture in `Folder.jpg`."""
    folder, name = words_in(base_name(parent_of(path))), words_in(base_name(name_of(path)))
    words = (*folder[-1:], *name[:1], *name[-1:])
    return base_name(path) == 'Folder.jpg' or any(re.fullmatch(PREVIEW, word) for word in words)


class Scan:
    """The files of a data set. A folder that holds nothing but another stands for that one."""

    def __init__(self, root: Path, descend: bool = True, mask_suffix: str | None = None) -> None:
        if not root.is_dir():
            raise missing_folder(root)
        found = walk(root, skip_outputs=True)
        files = sorted(file for file in found if not file.startswith('work_dirs/'))
        while descend and not _has_labels(root) and (inner := _only_folder(files)):
            start = len(inner) + 1
            root, files = root / inner, [f[start:] for f in files if f.startswith(inner + '/')]
        self.root, self.files, self._mask_suffix = root, files, mask_suffix
        self.images = self._images_among(files)
        self._prefix = '' if root == Path() else os.path.join(root, '')

    def path(self, file: str) -> str:
        is_absolute = file[:1] == '/' or (os.name == 'nt' and os.path.isabs(file))
        return file if is_absolute else self._prefix + file

    def relative(self, path: str) -> str:
        return path.removeprefix(self._prefix)

    def add(self, folder: str, *suffixes: str) -> bool:
        """Take in files of a folder that was skipped or lies outside. True if any are new."""
        found = {f'{folder}/{f}' for f in walk(self.root / folder) if f.lower().endswith(suffixes)}
        before, self.files = len(self.files), sorted(found.union(self.files))
        self.images = self._images_among(self.files)
        return len(self.files) > before

    def with_suffix(self, *suffixes: str) -> list[str]:
        return [file for file in self.files if file.lower().endswith(suffixes)]

    def unread(self) -> list[str]:
        """The paths of images and arrays that we have no decoder for, but for caches of others."""
        files = self.with_suffix(*chain(*OTHER_FORMATS.values()))
        names = set(map(name_of, self.images)) if files else set()
        return [self.path(f) for f in files if re.sub(r'(_seg)?\.\w+$', '', f) not in names]

    def named(self, *names: str) -> list[str]:
        return [file for file in self.with_suffix(*names) if base_name(file).lower() in names]

    def images_in(self, folder: str) -> list[str]:
        """Under a folder that the user names, which may lie outside the root."""
        if not (self.root / folder).is_dir():
            raise missing_folder(self.root / folder)
        prefix = Path(folder, '_').as_posix()[:-1]
        return self._images_among(sorted(prefix + file for file in walk(self.root / folder)))

    def _images_among(self, files: list[str]) -> list[str]:
        """Without the previews that lie beside their own image, as `label_viz` beside `label`."""
        names = {file: name_of(file) for file in files if is_image(file)}
        names = {file: name for file, name in names.items() if not name.endswith(CELLPOSE_PICTURES)}
        known, suffix = set(names.values()), self._mask_suffix or ()
        return [
            file
            for file, name in names.items()
            if not ((match := PREVIEW_FILE.fullmatch(name)) and match[1] in known)
            or name.endswith(suffix)
        ]


def missing_folder(path: Path) -> InputError:
    return InputError(f'The folder {path} does not exist: check the path, MMPCA_DATA or data_root.')


def _has_labels(root: Path) -> bool:
    predicted = any((root / name / RECORD).exists() for name in ('coco', 'labelme'))
    return predicted or (root / 'masks').is_dir()


def _only_folder(files: list[str]) -> str | None:
    tops = {
        file.partition('/')[0]
        for file in files
        if '/' in file
        or (
            file.lower().endswith((*SUFFIXES, '.csv', '.json', '.txt', '.xml', '.yaml', '.yml'))
            and not file.lower().startswith(('readme', 'licen'))
        )
    }
    top = tops.pop() if len(tops) == 1 else None
    is_folder = top and any(file.startswith(top + '/') for file in files)
    return top if top and is_folder and not split_named_in(top) else None


class FileIndex:
    """Finds the file that a list or an annotation means by a path from another computer."""

    def __init__(self, files: Iterable[str]) -> None:
        self.by_ending: dict[str, list[str]] = {}
        for file in files:
            for ending in {*_endings(composed(file)), *_endings(name_of(file))}:
                self.by_ending.setdefault(ending, []).append(file)

    def find(self, written: str, near: str = '') -> list[str]:
        """The files whose paths end most like `written`, and of those the closest to `near`.

        Its extension counts before its folders.
        """
        written = composed(written.replace('\\', '/'))
        endings = (ending for name in (written, name_of(written)) for ending in _endings(name))
        ending = next((ending for ending in endings if ending in self.by_ending), '')
        found = self.by_ending.get(ending, [])
        if len(found) < 2:
            return found
        scores = [
            (
                role_of(parent_of(file)) != 'mask',
                name_of(file).endswith(base_name(name_of(written))),  # in the same case
                parent_of(file) == parent_of(near),
                split_named_in(parent_of(file)) == split_named_in(near),
                file.partition('/')[0] == near.partition('/')[0],
                role_of(parent_of(file)) == 'image',
                ending in (composed(file).casefold(), name_of(file).casefold()),
            )
            for file in found
        ]
        best = max(scores)
        return [file for file, score in zip(found, scores, strict=True) if score == best]


def _endings(name: str) -> Iterator[str]:
    """`a/b/c`, `b/c` and `c`."""
    name = name.casefold()
    while name:
        yield name
        name = name.partition('/')[2]


def read_lines(path: str | Path) -> list[str]:
    """Stripped, and without the empty ones."""
    try:
        lines = read_bytes(path).decode('utf-8-sig').splitlines()
    except UnicodeDecodeError:
        raise InputError(f'{path} is not UTF-8 text: save it as UTF-8.') from None
    return [line.strip() for line in lines if line.strip()]


def read_xml(path: str) -> ElementTree.Element:
    try:
        return ElementTree.fromstring(read_bytes(path))
    except ElementTree.ParseError as error:
        raise InputError(f'{path} is not valid XML ({error}): export it again.') from None


def read_bytes(path: str | Path) -> bytes:
    try:
        with open(path, 'rb') as file:
            return file.read()
    except OSError as error:
        raise InputError(f'Cannot read {path} ({error.strerror}): check the path.') from None
