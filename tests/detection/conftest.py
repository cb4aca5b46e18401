import pytest
from detection_support import write_scenes


@pytest.fixture(scope='session')
def scenes(tmp_path_factory):
    root = tmp_path_factory.mktemp('scenes')
    write_scenes(root, 24)
    write_scenes(root.with_name(f'{root.name}_test'), 6, seed=100)
    return root
