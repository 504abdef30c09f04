"""A named tuple that compiled functions pass on by its address.

numba passes a tuple of arrays as one argument for each field of each array. The event loop's tuples have
hundreds, and writing them out at each call would take half of the time that it takes to compile.
"""

# numba's extension API has few annotations.
# mypy: disable-error-code="override, untyped-decorator"

import hashlib
from typing import Any

from numba.core import cgutils, types
from numba.core.typing.templates import AttributeTemplate
from numba.extending import infer_getattr, intrinsic, lower_getattr_generic, models, register_model


class _Reference(types.Type):
    def __init__(self, target: Any) -> None:
        self.target = target
        digest = hashlib.sha256(str(target).encode()).hexdigest()[:16]
        super().__init__(f"{target.instance_class.__name__}_{digest}")


register_model(_Reference)(models.OpaqueModel)


@infer_getattr
class _FieldTypes(AttributeTemplate):
    key = _Reference

    def generic_resolve(self, reference: _Reference, field: str) -> Any:
        return reference.target[reference.target.fields.index(field)]


@lower_getattr_generic(_Reference)
def _load_field(context: Any, builder: Any, reference: _Reference, address: Any, field: str) -> Any:
    whole = builder.bitcast(address, context.get_value_type(reference.target).as_pointer())
    return builder.load(cgutils.gep_inbounds(builder, whole, 0, reference.target.fields.index(field)))


def _by_reference(typing_context: Any, value: Any) -> Any:
    """Return a reference that holds until the calling kernel returns, or None for None.

    It counts no references to the arrays, so it is not for a kernel that allocates.
    """

    def store(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        if value == types.none:
            return arguments[0]
        return builder.bitcast(cgutils.alloca_once_value(builder, arguments[0]), cgutils.voidptr_t)

    return (types.none if value == types.none else _Reference(value))(value), store


by_reference: Any = intrinsic(_by_reference)
