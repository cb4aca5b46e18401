"""A reduced Table 5: patch sizes and component counts on ResNet-18, scored on the test horses."""

import argparse
import tempfile

from mmengine.runner import Runner

from mmpca.utils.config_files import read_config
from mmpca.utils.tables import markdown_table

PATCH_SIZES, COMPONENTS = (64, 32), (8, 16, 64)


def score(patch_size: int, num_components: int, epochs: int) -> float:
    name = f'p{patch_size}-q{num_components}'
    with tempfile.TemporaryDirectory() as folder:
        options = {
            'work_dir': folder,
            'experiment_name': name,
            'visualizer.name': name,
            'log_level': 'ERROR',
            'model.decode_head': dict(patch_size=patch_size, num_components=num_components),
            'train_cfg.max_epochs': epochs,
            'default_hooks.checkpoint': None,
        }
        runner = Runner.from_cfg(read_config('pcaunet_r18_horse', options))
        runner.train()
        overlap = runner.test()['IoU@384']
    print(f'{name}: {overlap:.4f}', flush=True)
    return overlap


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument('--epochs', type=int, default=50)
    epochs = parser.parse_args().epochs
    rows = [[str(p), *(f'{score(p, q, epochs):.4f}' for q in COMPONENTS)] for p in PATCH_SIZES]
    print(markdown_table(['Patch', *(f'{count} components' for count in COMPONENTS)], rows))


if __name__ == '__main__':
    main()
