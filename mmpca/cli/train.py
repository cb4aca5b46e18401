"""`mmpca train`: MMSeg's or MMDet's own script, with all of its flags."""

from .options import command_parser
from .stock_tools import run_stock_tool


def main(arguments: list[str]) -> None:
    parser = command_parser('train', __doc__)
    parser.usage = 'mmpca train CONFIG [options]'
    parser.add_argument('--work-dir', help='the folder for logs and checkpoints')
    parser.parse_known_args(arguments)
    run_stock_tool('train', arguments)
