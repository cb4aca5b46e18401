"""A head's basis, with the record of where it came from."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import torch
from mmengine.logging import print_log

from ..shape import ShapeBasis, general_basis
from ..shape.fitting import check_basis_size
from ..shape.general import GENERAL_COMPONENTS
from ..utils.errors import InputError
from ..utils.weights import absent_weights

# Checkpoints store the index, so only ever append.
ORIGINS = ('general', 'hook', 'file')


class HeadBasis(ShapeBasis):
    """A basis of fixed size, whose values come from the strongest source on offer.

    A checkpoint wins over a file, a file over `PCAFitHook`, and the hook over the general basis.
    """

    origin_code: torch.Tensor

    def __init__(
        self, patch_size: int, num_components: int, file: str | None, grid: int | None = None
    ) -> None:
        check_basis_size(patch_size, num_components)
        if grid is not None and (not isinstance(grid, int) or grid < 1):
            raise InputError(f'grid is the number of patches along a side, such as 8, not {grid}.')
        cells, dim = () if grid is None else (grid, grid), patch_size**2
        super().__init__(torch.zeros(*cells, dim), torch.zeros(*cells, num_components, dim))
        self.register_buffer('origin_code', torch.tensor(0))
        self.file = None if file is None else Path(file).expanduser()
        self.from_checkpoint = False
        self.trained_on = False
        self._is_settled = False
        # A source that is missing is no error yet: a checkpoint may still make it needless.
        if self.file is not None and self.file.exists():
            self._load_file(self.file)
        elif num_components <= GENERAL_COMPONENTS:
            self.adopt(general_basis(patch_size, num_components), 'general')

    @property
    def origin(self) -> str:
        """What first supplied the values: `general`, `hook` or `file`. Checkpoints keep it."""
        return ORIGINS[int(self.origin_code)]

    @property
    def source(self) -> str:
        """`checkpoint` if the values were loaded from one, else `origin`."""
        return 'checkpoint' if self.from_checkpoint else self.origin

    @property
    def replaceable(self) -> bool:
        """Whether the hook may fit it: nothing stronger was given and no weights depend on it."""
        return self.source == 'general' and self.file is None and not self.trained_on

    def adopt(self, basis: ShapeBasis, origin: str) -> None:
        """A shared basis fills every cell of a grid."""
        for name in ('mean', 'components', 'explained_variance_ratio'):
            getattr(self, name).copy_(getattr(basis, name))
        self.origin_code.fill_(ORIGINS.index(origin))

    def settle(self) -> None:
        """Before the first use: fail if the basis never arrived, and in training log its source."""
        if self._is_settled:
            return
        if self.source == 'general':
            if self.file is not None:
                self._load_file(self.file)
            elif self.num_components > GENERAL_COMPONENTS:
                general_basis(self.patch_size, self.num_components)  # raises, with the ways out
        source = {
            'general': 'the general basis that ships with mmpca',
            'hook': 'a basis fitted on the training masks',
            'file': f'the basis in {self.file}',
            'checkpoint': f"the checkpoint's basis (origin: {self.origin})",
        }[self.source]
        if self.training:
            print_log(f'The head uses {source}: {self.extra_repr()}.', logger='current')
        self._is_settled = True

    def _load_file(self, file: Path) -> None:
        basis = ShapeBasis.load(file)
        if basis.components.shape != self.components.shape:
            raise InputError(
                f'{file} holds {basis.extra_repr()}, but the head is set to {self.extra_repr()}: '
                'set patch_size, num_components and grid to match it.'
            )
        self.adopt(basis, 'file')

    def _load_from_state_dict(
        self, state_dict: Mapping[str, Any], prefix: str, *args: Any, **kwargs: Any
    ) -> None:
        absent = absent_weights(self, state_dict, prefix)
        if absent and f'{prefix}components' in state_dict:
            # Loading the entries that happen to fit would mix two bases.
            raise InputError(
                f"The checkpoint's basis, of shape {tuple(state_dict[f'{prefix}components'].shape)}"
                f', does not fit a head of {self.extra_repr()}: set patch_size, num_components '
                'and grid to those that it was trained with.'
            )
        super()._load_from_state_dict(state_dict, prefix, *args, **kwargs)
        if not absent:
            self.from_checkpoint, self._is_settled = True, False
