"""`mmpca export`: a trained model as ONNX, with free batch and image size."""

from pathlib import Path

from .model_source import refuse_more, split_model
from .options import add_model, add_out, command_parser


def main(arguments: list[str]) -> None:
    parser = command_parser('export', __doc__)
    add_model(parser)
    add_out(parser, 'model.onnx')
    parser.add_argument(
        '--int8',
        nargs='+',
        type=Path,
        metavar='DATA',
        help="quantise, with the training data's folder, or else with images or folders of them",
    )
    parser.add_argument(
        '--logits', action='store_true', help="also output each class's logits at the image's size"
    )
    options = parser.parse_args(arguments)
    model, checkpoint, others = split_model(options.words)
    refuse_more(others)

    from ..api.exporting import export

    export(
        model,
        options.out,
        checkpoint=checkpoint,
        int8=options.int8,
        logits=options.logits,
        cfg_options=options.cfg_options,
    )
