"""`mmpca benchmark`: the size, speed and accuracy of models, side by side."""

from ..utils.errors import InputError, refuse_to_replace, writing_to
from .options import add_device, add_out, command_parser, new_run_folder


def main(arguments: list[str]) -> None:
    parser = command_parser('benchmark', __doc__)
    add = parser.add_argument
    add('models', nargs='+', help='model files, configs, or names of packaged configs')
    add('--checkpoints', nargs='+', help='one for each config to score it, or -')
    add_out(parser, new_run_folder('benchmark'))
    add('--size', type=int, default=384, help='side of the timed image (default: 384)')
    add('--batch-size', type=int, default=4, help='for throughput and training (default: 4)')
    add('--rounds', type=int, default=20, help='timings of each task (default: 20)')
    add('--seconds', type=float, default=10, help='the most for one task (default: 10)')
    add('--precision', choices=('float32', 'bfloat16', 'float16'), help="default: the device's")
    add_device(parser)
    options = parser.parse_args(arguments)

    from mmengine.logging import MMLogger

    from ..benchmarking.contestants import read_entries
    from ..benchmarking.speed import Contestant, Terms, run_benchmark
    from ..benchmarking.speed_report import as_markdown, report_files, write_report
    from ..engine.loading import usable_device
    from ..models.precision import best_dtype
    from ..utils.output_names import unique_stems

    if min(options.size, options.rounds, options.seconds) <= 0 or options.batch_size < 2:
        raise InputError(
            '--size, --rounds and --seconds must be positive, and --batch-size at least 2.'
        )
    refuse_to_replace(*report_files(options.out))
    device = usable_device(options.device)
    precision = options.precision or str(best_dtype(device)).removeprefix('torch.')
    terms = Terms(
        str(device), precision, options.size, options.batch_size, options.rounds, options.seconds
    )
    MMLogger.get_instance('benchmark', log_level='ERROR')
    entries = read_entries(options.models, options.checkpoints, options.cfg_options)
    names = unique_stems([entry.path for entry in entries])
    contestants = {name: Contestant(each, terms) for name, each in zip(names, entries, strict=True)}
    with writing_to(options.out):
        options.out.mkdir(parents=True, exist_ok=True)
    results = run_benchmark(contestants, terms)
    print(as_markdown(results))
    with writing_to(options.out):
        print('Wrote', *write_report(results, options.out))
