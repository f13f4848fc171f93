from ..events.errors import RotaError


class Violation(RotaError):
    """Something that must hold of a log does not."""
