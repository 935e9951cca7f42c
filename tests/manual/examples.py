"""Runs a page's fenced blocks in order, in one folder that looks like a built checkout."""

import json
import re
import shlex
import subprocess
import sys

from tests.harness import BIN, ROOT, TIMEOUT_S, TOOLCHAIN
from tests.manual.not_run import NOT_RUN, WHOLE_BLOCKS, name_in
from tests.packages.user import users_environment


class Failure(Exception):
    pass


def commands_of(script):
    """Each with its continuation lines, loop or here-document."""
    command = ""
    for line in script.splitlines(keepends=True):
        command += line
        parsed = subprocess.run(["bash", "-n"], input=command, capture_output=True, text=True)
        if parsed.returncode == 0 and not parsed.stderr and not line.endswith("\\\n"):
            if command.strip() and not command.lstrip().startswith("#"):
                yield command
            command = ""
    if command:
        raise Failure(f"this is not a whole command: {command}")


def checked(command):
    """Ends the shell if `command` fails. A difference is no failure of `diff`."""
    allowance = " || test $? = 1" if re.match(r"\S*tosac diff ", command) else ""
    complaint = shlex.quote(f"this failed: {command}")
    return f"{{ {command}}}{allowance} || {{ echo {complaint} >&2; exit 1; }}\n"


def matches(shown, printed):
    """A line of `...` stands for any lines."""
    parts = re.split(r"^ *\.\.\.\n", shown, flags=re.MULTILINE)
    pattern = "(?:.*\n)*?".join(map(re.escape, parts))
    return re.match(pattern if parts[-1] == "" else pattern + r"\Z", printed) is not None


def file_name_of(block):
    """A file that later examples use starts with its name, in a comment."""
    found = re.match(r"(?:#|;|//|/\*) (\w+\.\w+)(?: \*/)?\n", block.text)
    return found and found[1]


class Reader:
    """Someone who types in the examples. `say` hears of each that is left out."""

    def __init__(self, folder, env, say=print):
        self.folder, self.env, self.say = folder, env, say
        self.imports = ""  # Of the page's earlier Python.

    def follow(self, block):
        """Returns whether any of it was tried."""
        how = LANGUAGES.get(block.language)
        if how is None:
            raise Failure(f"nothing checks a block of the language '{block.language}'")
        if name := file_name_of(block):
            (self.folder / name).unlink(missing_ok=True)  # It may be a link into the checkout.
            (self.folder / name).write_text(block.text)
        name = name_in(block.text)
        if name and (block.language != "sh" or name in WHOLE_BLOCKS):
            self.leave_out(block.text)
            return False
        return how(self, block) is not False

    def leave_out(self, text):
        name = name_in(text)
        self.say(f"  not run: {name} ({NOT_RUN[name]})")

    def run(self, *command, source=None):
        done = subprocess.run(
            command,
            input=source or "",
            cwd=self.folder,
            env=self.env,
            capture_output=True,
            text=True,
            errors="replace",
            timeout=TIMEOUT_S,
        )
        if done.returncode != 0:
            raise Failure(done.stdout[-2000:] + done.stderr[-2000:])
        return done.stdout

    def shell(self, block):
        script = ""
        for command in commands_of(block.text):
            if name_in(command):
                self.leave_out(command)
            else:
                script += checked(command)
        return bool(script) and self.run("bash", "-o", "pipefail", "-c", script)

    def console(self, block):
        for exchange in re.split(r"^\$ ", block.text, flags=re.MULTILINE)[1:]:
            command, _, shown = exchange.partition("\n")
            printed = self.run("bash", "-c", checked(command + "\n"))
            if not matches(shown, printed):
                raise Failure(f"{command} prints something else:\n{printed}")

    def python(self, block):
        source = self.imports + block.text
        self.imports += "".join(re.findall(r"^import .*\n", block.text, re.MULTILINE))
        self.run(sys.executable, "-", source=source)

    def c(self, block):
        source = block.text
        if "#include" not in source:
            source = f'#include "tests/manual/fragments.h"\nvoid fragment(void) {{\n{source}}}\n'
        compiler = next(TOOLCHAIN.glob("bin/*-conda-linux-gnu-gcc"), "cc")
        flags = ["-std=c99", "-Wall", "-Wno-unused-but-set-variable", "-Werror", "-fsyntax-only"]
        folders = [f"-I{path}" for path in (ROOT, ROOT / "include", TOOLCHAIN / "include")]
        self.run(compiler, *flags, *folders, "-xc", "-", source=source)

    def excerpt(self, block):
        """Code of the project's own, whose file a comment on the first line names."""
        found = re.match(r"// (\S+)\n", block.text)
        if not found or not (ROOT / found[1]).is_file():
            raise Failure("C++ must be an excerpt, and start with the path of its file")
        code, whole = block.text[found.end() :], (ROOT / found[1]).read_text()
        if "".join(code.split()) not in "".join(whole.split()):
            raise Failure(f"this is not in {found[1]}")

    def file(self, block):
        if not file_name_of(block):
            raise Failure("a file must start with its name, in a comment")

    def json(self, block):
        try:
            json.loads(block.text)
        except ValueError as error:
            raise Failure(error) from None

    def text(self, block):
        if block.text.startswith("$ "):
            raise Failure("a command with its output is a block of the language 'console'")
        return False


LANGUAGES = {
    "sh": Reader.shell,
    "console": Reader.console,
    "python": Reader.python,
    "c": Reader.c,
    "cpp": Reader.excerpt,
    "cmake": Reader.file,
    "ini": Reader.file,
    "toml": Reader.file,
    "json": Reader.json,
    "text": Reader.text,
}


def imitate_checkout(folder):
    """What an example writes stays in `folder`, unless ./dev writes it."""
    for path in ROOT.iterdir():
        if path.name != "build":
            (folder / path.name).symlink_to(path)
    (folder / "build").mkdir()
    for name in ("bin", "lib", "tests", "dist"):
        (folder / "build" / name).symlink_to(BIN.parent / name)


def new_users_environment(folder):
    """With empty caches, and nothing of the toolchain on its path."""
    return users_environment() | {"XDG_CACHE_HOME": str(folder / "cache")}
