import re

from support import REPOSITORY

from mmpca import compat, registration
from mmpca.training.runner import DEFAULT_HOOKS


def page(name):
    return (REPOSITORY / 'docs' / name).read_text('utf-8')


def test_the_docs_list_each_patch_with_its_library_and_a_reason():
    rows = re.findall(
        r'^\| `(\w+)` \| `([\w.]+)` \| .+ \| .+ \|$', page('patches.md'), re.MULTILINE
    )
    patches = [(name, library) for library, names in compat.PATCHES.items() for name in names]
    assert sorted(rows) == sorted(patches)
    assert all(f'`{library}`' in page('patches.md') for library in registration.MODULES)


def test_the_docs_list_each_safeguard():
    rows = re.findall(r'^\| `(\w+)` \| `(\w+Hook)` \|', page('training.md'), re.MULTILINE)
    assert sorted(rows) == sorted((name, kind.__name__) for name, kind in DEFAULT_HOOKS.items())
