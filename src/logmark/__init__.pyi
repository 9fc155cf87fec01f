from ._core.errors import InputError as InputError
from ._core.errors import LimitError as LimitError
from ._core.errors import LogmarkError as LogmarkError
from ._core.errors import LogmarkWarning as LogmarkWarning
from ._core.errors import ModelFileError as ModelFileError
from ._core.modelfile import load as load
from ._core.modelfile import save as save
from ._find import find as find
