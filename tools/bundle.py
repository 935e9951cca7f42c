"""Makes installed files independent of the toolchain that built them. `cmake --install` runs this.

It copies in the libraries that they need, with their licences, and prints each file that it writes.
The copies share a process with the user's driver and program, which have their own libstdc++, LLVM
or zlib. So a copy gets a private file name and private symbols, and neither side sees the other's.
"""

import argparse
import functools
import json
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

# The runtime opens glslang, the loader and the driver by these names too.
FILE_PREFIX = "tosac-"
SYMBOL_SUFFIX = ".tosac"
# Looked up by name, or defined by the linker in every file.
KEPT_SYMBOLS = re.compile(r"vk(_icd)?[A-Z]\w+|glslang_\w+|_(init|fini|end|edata|_bss_start)")
# A process must have one unwinder, and every system has it.
SYSTEM_LIBRARIES = {"libgcc_s.so.1"}
# Compiled in, so that no library leads to them.
HEADER_PACKAGES = [
    "cli11",
    "flatbuffers",
    "libvulkan-headers",
    "nlohmann_json",
    "spirv-headers",
    "tomlplusplus",
    "vulkan-memory-allocator",
]


def output_of(*command: str | Path) -> str:
    done = subprocess.run(command, stdout=subprocess.PIPE, text=True)
    if done.returncode != 0:
        sys.exit(f"bundle: failed: {' '.join(map(str, command))}")
    return done.stdout


def patchelf(*arguments: str | Path) -> str:
    return output_of(Path(sys.executable).with_name("patchelf"), *arguments)


def binutil(env: Path, name: str, *arguments: str | Path) -> str:
    return output_of(next(env.glob(f"bin/*-conda-linux-gnu-{name}")), *arguments)


@functools.cache
def needed(env: Path, file: Path) -> list[Path]:
    """The libraries of the toolchain that `file` links to."""
    names = patchelf("--print-needed", file).split()
    return [
        env / "lib" / n for n in names if n not in SYSTEM_LIBRARIES and (env / "lib" / n).exists()
    ]


def closure(env: Path, file: Path) -> set[Path]:
    """The same at any depth, with `file` itself if it is one."""
    own = {file} if file.parent == env / "lib" else set()
    return own.union(*(closure(env, library) for library in needed(env, file)))


@functools.cache
def private_symbols(env: Path, library: Path) -> set[str]:
    options = ["--dynamic", "--defined-only", "--without-symbol-versions", "--format=posix"]
    rows = [line.split() for line in binutil(env, "nm", *options, library).splitlines()]
    # Those of kind A name versions.
    return {name for name, kind, *_ in rows if kind != "A" and not KEPT_SYMBOLS.fullmatch(name)}


def forget_toolchain(env: Path, file: Path) -> None:
    """Compiled-in paths move to the root, so that ENV/etc becomes /etc, without changing length."""
    content, path = file.read_bytes(), bytes(env)
    if path in content:
        file.write_bytes(content.replace(path, b"/" * len(path)))


def isolate(env: Path, original: Path, file: Path, run_path: str) -> None:
    """Points `file`, which has the links of `original`, at the private libraries."""
    symbols = set().union(*(private_symbols(env, library) for library in closure(env, original)))
    with tempfile.NamedTemporaryFile("w") as renames:
        renames.writelines(f"{name} {name}{SYMBOL_SUFFIX}\n" for name in sorted(symbols))
        renames.flush()
        patchelf("--rename-dynamic-symbols", renames.name, file)
    changes = ["--set-rpath", run_path]
    for library in needed(env, original):
        changes += ["--replace-needed", library.name, FILE_PREFIX + library.name]
    if file != original:
        changes += ["--set-soname", file.name]
    patchelf(*changes, file)
    forget_toolchain(env, file)


def add_library(env: Path, library: Path, folder: Path) -> Path:
    copy = folder / (FILE_PREFIX + library.name)
    copy.unlink(missing_ok=True)  # A running program may have the old one mapped.
    binutil(env, "strip", "--strip-unneeded", "-o", copy, library)
    copy.chmod(0o755)
    isolate(env, library, copy, "$ORIGIN")
    return copy


def licence_texts(env: Path, package: dict[str, Any]) -> dict[str, Path]:
    folder = env.parent / "licences" / package["name"]
    texts = {str(path.relative_to(folder)): path for path in folder.rglob("*") if path.is_file()}
    texts |= {Path(f).name: env / f for f in package["files"] if f.startswith("share/licenses/")}
    if not texts:
        sys.exit(f"bundle: there is no licence in {folder}; remove {env} and run ./dev build")
    return texts


def add_licences(env: Path, libraries: set[Path], folder: Path) -> list[Path]:
    packages = [json.loads(path.read_text()) for path in sorted(env.glob("conda-meta/*.json"))]
    files = {str(library.resolve().relative_to(env)) for library in libraries}
    used = [p for p in packages if p["name"] in HEADER_PACKAGES or files.intersection(p["files"])]
    contents = {}
    for package in used:
        texts = licence_texts(env, package)
        if package["license"].startswith("GPL-3.0"):
            # GCC's packages have only their exception to it.
            linker = next(p for p in packages if p["name"].startswith("ld_impl"))
            texts["COPYING3"] = licence_texts(env, linker)["COPYING3"]
        origin = "conda-forge {name} {version} {build}\n{license}\n".format_map(package)
        contents[f"{package['name']}/ORIGIN"] = origin.encode()
        contents |= {f"{package['name']}/{name}": path.read_bytes() for name, path in texts.items()}
    volk = (env.parent / "volk/usr/include/volk.h").read_bytes()
    contents["volk/LICENSE"] = volk[volk.rindex(b"/**\n * Copyright") :]
    for name, content in contents.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)
    return [folder / name for name in contents]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--toolchain", type=Path, required=True)
    parser.add_argument("--libraries-to", type=Path, required=True)
    parser.add_argument("--licences-to", type=Path, required=True)
    parser.add_argument("--installed", type=Path, nargs="*", default=[], help="edited in place")
    parser.add_argument("--opened", type=Path, nargs="*", default=[], help="loaded with dlopen")
    options = parser.parse_args()
    env, folder = options.toolchain / "env", options.libraries_to

    libraries = set().union(*(closure(env, file) for file in options.installed + options.opened))
    written = add_licences(env, libraries, options.licences_to)
    folder.mkdir(parents=True, exist_ok=True)
    written += [add_library(env, library, folder) for library in sorted(libraries)]
    for file in options.installed:
        run_path = f"$ORIGIN/{os.path.relpath(folder, file.parent)}"
        # The wheel keeps libtosac among the private libraries.
        isolate(env, file, file, f"{run_path}:$ORIGIN" if ".so" in file.name else run_path)
    print(*written, sep=";")


if __name__ == "__main__":
    main()
