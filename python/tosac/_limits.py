"""The limits on what a model may ask for."""

from tosac._library import c_string, call


def set_limits(**limits: int | str) -> None:
    """Changes limits for the whole process: set_limits(memory_bytes="16G", operators=2_000_000)."""
    settings = (f"{name.replace('_', '-')}={value}" for name, value in limits.items())
    call("set_limits", c_string(",".join(settings)))
