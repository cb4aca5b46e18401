"""`mmpca join`: one checkpoint for a two-step config, from those of its two steps."""

from pathlib import Path

from ..errors import InputError, require_new_file, writing_to
from .options import command_parser


def main(arguments: list[str]) -> None:
    parser = command_parser('join', __doc__)
    parser.add_argument('config', help='such as frcnn-pcaunet_r50_horse')
    parser.add_argument('detector', help="the first step's checkpoint")
    parser.add_argument('segmentor', help="the second step's checkpoint")
    parser.add_argument('-o', '--out', type=Path, required=True, help='the new checkpoint')
    options = parser.parse_args(arguments)

    import torch

    from ..config_files import is_two_step, read_config
    from ..engine.loading import build_model, load_weights
    from ..whole_files import draft_of

    require_new_file(options.out, '.pth')
    config = read_config(options.config, options.cfg_options)
    if not is_two_step(config):
        raise InputError(
            f'{options.config} has no TwoStepSegmentor: give a config such as '
            'frcnn-pcaunet_r50_horse.'
        )
    model = build_model(config, None)
    model.dataset_meta = load_weights(model.detector, options.detector)
    load_weights(model.segmentor, options.segmentor)
    model.kept_labels()
    checkpoint = dict(meta=dict(dataset_meta=model.dataset_meta), state_dict=model.state_dict())
    with writing_to(options.out), draft_of(options.out) as draft:
        torch.save(checkpoint, draft)
    print(f'Wrote {options.out}. Test it with: mmpca test {options.config} {options.out}')
