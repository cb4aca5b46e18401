"""The Weizmann horses (Borenstein and Ullman), in any of the three layouts in use."""

import os
from pathlib import Path

from mmengine.logging import print_log
from mmseg.registry import DATASETS

from ..utils.errors import InputError
from .download import DownloadError, download_files
from .folder import MaskFolderDataset
from .formats import find_listing
from .formats.listing import Listing, Search
from .formats.split_lists import list_files
from .reading import data_folder
from .scan import read_lines

FOLDER = 'weizmann_horse_db'
# Photo and mask folders of the original, of the Kaggle copy, and of the paper's authors' copy.
LAYOUTS = (('rgb', 'figure_ground'), ('horse', 'mask'), ('rgb', 'masks'))
ARCHIVE_URL = (
    'https://github.com/shenshutao/image_segmentation/archive/'
    '2653401d6ea617026895aac17059eb57e017abcb.zip'
)
ARCHIVE_FILES = [f'{folder}/horse{i:03}.jpg' for folder in LAYOUTS[0] for i in range(1, 329)]
CONTENT_DIGEST = '6bb928853cc1e4ea7900044e83b77b4b1b8e1787e6081e6c943a4c0a70c9814a'
# The paper uses 327 of the 328. Those that are not in the training list are the test set.
SPLIT_NAMES = [f'horse{i:03}' for i in range(1, 328)]
TRAIN_LIST = Path(__file__).with_name('horse_train.txt')


@DATASETS.register_module()
class WeizmannHorseDataset(MaskFolderDataset):
    """Found in `data_root` or under `MMPCA_DATA`; downloaded to the latter if it is not there."""

    METAINFO = dict(classes=('background', 'horse'))

    def find_root(self, data_root: Path | None) -> Path:
        parent = data_root or data_folder()
        named = sorted(path for path in parent.glob('*[Hh]orse*') if path.is_dir())
        nested = sorted(path for folder in named for path in folder.iterdir())
        for folder in (parent / FOLDER, parent, *named, *nested):
            if _layout(folder):
                return folder
        target = parent / FOLDER
        if data_root is not None or any(target.glob('*')):
            expected = ', or '.join(f'{photos}/ and {masks}/' for photos, masks in LAYOUTS)
            raise InputError(f'There are no horses in {data_root or target}: it needs {expected}.')
        _download(target)
        return target

    def find_files(self, search: Search) -> Listing:
        photos, masks = _layout(search.scan.root) or LAYOUTS[0]
        listing = find_listing(search._replace(photo_folder=photos, mask_folder=masks))
        if not list_files(search, listing):
            _standard_split(search, listing)
        return listing


def _layout(folder: Path) -> tuple[str, str] | None:
    return next((pair for pair in LAYOUTS if all((folder / name).is_dir() for name in pair)), None)


def _standard_split(search: Search, listing: Listing) -> None:
    train = set(read_lines(TRAIN_LIST))
    listing.items = [item for item in listing.items if item.name in SPLIT_NAMES]
    listing.split_rule = "the package's lists for the horses"
    for item in listing.items:
        item.split = 'train' if item.name in train else 'test'
    if len(listing.items) < len(SPLIT_NAMES):
        search.problems.warn(
            f'{{}} has only {len(listing.items)} of horse001 to horse{len(SPLIT_NAMES)}, so its '
            'figures are not comparable to published ones.',
            search.scan.root,
        )


def _download(target: Path) -> None:
    url = os.environ.get('MMPCA_HORSE_URL') or ARCHIVE_URL
    print_log(f'Downloading the Weizmann horses from {url} to {target}.', logger='current')
    try:
        download_files(url, FOLDER, ARCHIVE_FILES, CONTENT_DIGEST, target)
    except DownloadError as error:
        raise InputError(
            f'The Weizmann horses are not in {target.parent}, and the download failed ({error}): '
            f'get {url} elsewhere and put its {FOLDER} folder, with rgb/ and figure_ground/, at '
            f'{target}, or point MMPCA_DATA at the folder that holds it.'
        ) from error
