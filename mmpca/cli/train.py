"""`mmpca train`: plan and train a model for a folder of data, or train a config as it is."""

from .options import add_device, add_launcher, command_parser, keywords_of
from .plan import add_plan_options


def main(arguments: list[str]) -> None:
    parser = command_parser('train', __doc__)
    add = parser.add_argument
    add('source', nargs='?', metavar='FOLDER|CONFIG', help="a data set, or a config's path or name")
    add('--work-dir', help='for the model, its report and logs (default: work_dirs/NAME)')
    add('--resume', nargs='?', const=True, metavar='FILE',
        help="continue from the last checkpoint, or a detector from FILE")  # fmt: skip
    add_device(parser)
    add_launcher(parser)
    add('--amp', action='store_true', help="MMEngine's own mixed precision, on CUDA")
    add('--auto-scale-lr', action='store_true', help='scale the learning rate with the batch size')
    add = add_plan_options(parser).add_argument
    add('--from', dest='from_model', metavar='MODEL', help='go on from its plan and weights')
    add('--teacher', metavar='MODEL', help='also train on its masks for unlabelled images')
    options = parser.parse_args(arguments)
    if options.source is None and isinstance(options.resume, str):  # `--resume CONFIG`
        options.source, options.resume = options.resume, True
    if options.source is None:
        parser.error('give a folder or a config')

    from ..api.training import train

    train(**keywords_of(options))
