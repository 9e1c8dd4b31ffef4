"""The base of every model."""

import inspect
from typing import Any, Self


class Estimator:
    """scikit-learn's protocol for parameters, so that its `clone` works.

    Importing its own base class would be a third of a small command's time.
    """

    @classmethod
    def taking(cls, **settings: Any) -> Self:
        """An instance with those of a run's shared settings that it has. A user's go through `catalogue.build`."""
        return cls(**{name: settings[name] for name in inspect.signature(cls).parameters if name in settings})

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return {name: getattr(self, name) for name in inspect.signature(type(self)).parameters}

    def set_params(self, **parameters: Any) -> Self:
        for name in parameters.keys() - self.get_params().keys():
            raise ValueError(f"{type(self).__name__} has no parameter {name!r}")
        vars(self).update(parameters)
        return self

    def __repr__(self) -> str:
        return f"{type(self).__name__}({', '.join(f'{name}={value!r}' for name, value in self.get_params().items())})"
