"""Denoising configs, on generated shapes and with few steps."""

from support import ALL_CONFIGS, load_config

from mmpca.utils.config_files import read_config


def on_shapes(name, root, steps, options=None):
    config = (load_config if name in ALL_CONFIGS else read_config)(name, options)
    for loader, count in (config.train_dataloader, 16), (config.test_dataloader, 4):
        loader.dataset.masks.update(type='MaskFolderDataset', data_root=str(root), indices=count)
        loader.num_workers = 0
    config.train_cfg.max_iters = steps
    config.default_hooks.precision.precision = 'float32'
    config.work_dir = name
    for hook in config.get('custom_hooks', []):
        hook.update(perturbations=1, max_masks=8)
    return config
