# Without this file, `tests` would be the package of that name that tosa-tools installs.
