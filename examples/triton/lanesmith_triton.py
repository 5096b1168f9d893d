"""Puts `lanesmith optimize` between Triton's assembly and its code object. See docs/recipes.md.

    import lanesmith_triton
    lanesmith_triton.enable("--search", "10", "--cache", ".lanesmith")
"""

# mypy: disable-error-code="import-not-found, import-untyped"
import hashlib
import shutil
import subprocess
import sys
from collections.abc import Callable, Sequence
from pathlib import Path

from triton import knobs

Stage = Callable[[object, object], object]

# With the second, the processor is not modelled, and the assembly comes back as it was.
GOOD_STATUSES = (0, 3)


def enable(*flags: str, program: str = "lanesmith", verbose: bool = False) -> None:
    """Optimizes each kernel that this process compiles for an AMD GPU from now on. `verbose` shows the summaries."""
    path = shutil.which(program)
    if path is None:
        raise FileNotFoundError(f"{program} is not on the PATH")
    command = [path, "optimize", "-", *flags]
    key = cache_key(command)
    earlier_hook = knobs.runtime.add_stages_inspection_hook

    def hook(backend: object = None, stages: dict[str, Stage] | None = None, *rest: object) -> tuple[str, str] | None:
        if stages is None:
            # Triton asks for the part of its cache keys that stands for the changed stages.
            whole = key + ("".join(earlier_hook()) if earlier_hook else "")
            return whole, whole
        if earlier_hook:
            earlier_hook(backend, stages, *rest)
        if make_assembly := stages.get("amdgcn"):
            stages["amdgcn"] = lambda ir, metadata: optimize(str(make_assembly(ir, metadata)), command, verbose)
        return None

    knobs.runtime.add_stages_inspection_hook = hook


def cache_key(command: Sequence[str]) -> str:
    """Changes with the flags, and with the content of the program and of each table."""
    tables = [word for before, word in zip(command, command[1:]) if before == "--table"]
    tables += [word.removeprefix("--table=") for word in command if word.startswith("--table=")]
    digest = hashlib.sha256(repr(command[1:]).encode())
    for file in [command[0], *tables]:
        digest.update(Path(file).read_bytes())
    return digest.hexdigest()


def optimize(assembly: str, command: Sequence[str], verbose: bool) -> str:
    run = subprocess.run(command, input=assembly, capture_output=True, encoding="utf-8")
    if run.returncode not in GOOD_STATUSES:
        raise RuntimeError(f"lanesmith optimize failed with status {run.returncode}:\n{run.stderr}")
    if verbose:
        sys.stderr.write(run.stderr)
    return run.stdout
