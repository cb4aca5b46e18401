"""`mmpca join`: one two-step model, from a trained detector and a trained segmentor."""

from pathlib import Path

from ..utils.config_files import read_config
from ..utils.config_parts import ModelKind, model_kind
from ..utils.errors import InputError, refuse_to_replace, require_new_file, writing_to
from ..utils.model_format import MODEL_FILE
from .options import add_out, command_parser


def main(arguments: list[str]) -> None:
    parser = command_parser('join', __doc__)
    parser.add_argument('config', help='such as frcnn-pcaunet_r50_horse')
    parser.add_argument('detector', help="the first step's model file or checkpoint")
    parser.add_argument('segmentor', help="the second step's model file or checkpoint")
    add_out(parser, MODEL_FILE)
    options = parser.parse_args(arguments)
    out: Path = options.out
    model_file, checkpoint = out, None
    if out.suffix == '.pth':
        model_file, checkpoint = out.with_name(MODEL_FILE), out
        refuse_to_replace(out)
        if model_file.exists():
            model_file = out.with_suffix('.safetensors')
    require_new_file(model_file, '.safetensors')
    config = read_config(options.config, options.cfg_options)
    if model_kind(config) is not ModelKind.TWO_STEP:
        raise InputError(
            f'{options.config} has no TwoStepSegmentor: give a config such as '
            'frcnn-pcaunet_r50_horse.'
        )

    from ..detection.joining import join

    with writing_to(out):
        join(config, options.detector, options.segmentor, model_file, checkpoint)
    print(f'Wrote {model_file}. Test it with: mmpca test {model_file}')
