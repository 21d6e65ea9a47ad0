"""The operations on single numbers. Each is one class, which holds all that annexam knows about it."""

from annexam.calculation.operations import algebra, decisions, functions
from annexam.calculation.operations.base import Operation

OPERATIONS: dict[str, Operation] = {
    operation.name: operation for module in (algebra, decisions, functions) for operation in module.OPERATIONS
}
