"""What all sections of the config share."""

from collections import Counter
from collections.abc import Hashable, Iterable
from typing import Annotated, Any, TypeVar

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from hopcast.base.errors import some
from hopcast.tables.statistics import Duration, Target

T = TypeVar("T", bound=Hashable)
NAME_PATTERN = r"[A-Za-z0-9][A-Za-z0-9_-]{0,63}"


class Settings(BaseModel):
    """A section of the config. A field's docstring is its entry in config/README.md."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _yes_is_no_number(cls, given: Any) -> Any:
        for key, value in given.items() if isinstance(given, dict) else ():
            field = cls.model_fields.get(key)
            if field and isinstance(value, bool) and field.annotation is not bool:
                raise ValueError(f"{key} cannot be true or false (YAML reads yes, no, on and off so too)")
        return given


def check_unique(what: str, items: Iterable[Hashable]) -> None:
    if doubled := [item for item, count in Counter(items).items() if count > 1]:
        raise ValueError(f"{what} given twice: {some(doubled)}")


def _unique(items: list[T]) -> list[T]:
    check_unique("value", items)
    return items


Unique = Annotated[list[T], AfterValidator(_unique)]
# Names become folders under results/.
Name = Annotated[str, Field(pattern=f"^{NAME_PATTERN}$")]
Seed = Annotated[int, Field(ge=0, lt=2**32, strict=True)]
Durations = Annotated[Unique[Duration], Field(min_length=1)]
Targets = Annotated[Unique[Target], Field(min_length=1)]
BUILTIN_BY_DEFAULT = BeforeValidator(
    lambda given: {"engine": "builtin", **given} if isinstance(given, dict) else given
)
