"""Uses what this release added to the package. It runs in a copy of stored/."""

import tosac


def raises(error, function, *arguments, **keywords):
    try:
        function(*arguments, **keywords)
    except error:
        return True
    return False


assert raises(tosac.UsageError, tosac.set_limits, size=1)
tosac.set_limits(operators=1)
assert raises(tosac.UnsupportedError, tosac.load, "network.tosa")
tosac.set_limits(operators=2_000_000, memory_bytes="64G")

for name in ("vgf", "tosa", "json", "mlir"):
    tosac.convert("network.tosa", f"new.{name}")
for name in ("npz", "bin"):
    tosac.convert("network.tosa", f"new.{name}", target="ethos-u85-256")
