"""What a user may ask of a plan. It imports nothing heavy, so that `--help` answers at once."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field

from ..utils.errors import InputError
from .presets import DEFAULT_PRESET, INSTANT, PRESETS

PRESET_NAMES = (INSTANT, *PRESETS)


@dataclass(frozen=True)
class PlanOptions:
    """The options of `mmpca plan`.

    Attributes:
        preset: One of `PRESET_NAMES`.
        steps: Replaces the planned number of training steps.
        instances: Tell single objects apart.
        teacher: A model whose masks for the unlabelled images are trained on too.
        data: The options of `read_data`.
    """

    preset: str = DEFAULT_PRESET
    steps: int | None = None
    instances: bool = False
    teacher: str | None = None
    data: Mapping[str, object] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if self.preset not in PRESET_NAMES:
            raise InputError(f'--preset is one of {", ".join(PRESET_NAMES)}, not {self.preset!r}.')
        if self.steps is not None and not (isinstance(self.steps, int) and self.steps >= 1):
            raise InputError(f'--steps must be a whole number, 1 or more, not {self.steps}.')
        if self.preset == INSTANT and (self.steps or self.teacher or self.instances):
            raise InputError(
                '--preset instant goes with none of --steps, --teacher and --instances: leave one '
                'out.'
            )
        if self.instances and self.teacher:
            raise InputError('--teacher does not go with --instances: leave one out.')

    def as_dict(self) -> dict[str, object]:
        """Those that differ from the defaults, as a plan's `plan_options` holds them."""
        defaults = asdict(PlanOptions())
        return {name: value for name, value in asdict(self).items() if value != defaults[name]}
