"""Every choice that shapes a registration, checked once."""

from collections.abc import Callable
from dataclasses import dataclass, field
from numbers import Real

from napari_supple._compute.core.checks import check_choice, check_integer, check_positive
from napari_supple._compute.core.errors import InputError
from napari_supple._compute.registration.search import WALKS
from napari_supple._compute.transforms.transform import Transform

MODELS = ("ffd", "affine", "similarity", "rigid", "translation")
PHOTOMETRIC_CRITERIA = ("photometric", "photometric-correlation")
CRITERIA = ("leave-one-out", "v-fold", "train-test", *PHOTOMETRIC_CRITERIA)

Criterion = str | Callable[[Transform], float]


@dataclass(frozen=True, kw_only=True)
class RegistrationSettings:
    """The options of `register_landmarks`, which describes them."""

    model: str
    regularization: float | str
    criterion: Criterion
    squared: bool
    n_folds: int
    test_pairs: tuple[int, ...] | None
    flow_step: float | None
    walk: str
    robust: bool
    pinned: tuple[int, ...]
    automatic: tuple[int, ...] = field(default=(), repr=False)
    cells: int | None

    def __post_init__(self) -> None:
        check_choice("model", self.model, MODELS)
        check_choice("walk", self.walk, WALKS)
        check_integer("n_folds", self.n_folds, 2)
        if not callable(self.criterion):
            check_choice("criterion", self.criterion, CRITERIA)
        if self.flow_step is not None:
            check_positive("flow_step", self.flow_step)
        value = self.regularization
        is_number = isinstance(value, Real) and not isinstance(value, bool) and float(value) >= 0
        if not is_number and not (isinstance(value, str) and value == "auto"):
            raise InputError(f'regularization must be "auto" or a number of at least 0; got {value!r}.')
        if self.test_pairs is not None and self.criterion != "train-test":
            raise InputError('test_pairs is only used by criterion="train-test".')
