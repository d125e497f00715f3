"""The command, or the Python, that repeats a run."""

import os
import shlex
import subprocess
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from napari_supple._compute.core.errors import InputError
from napari_supple._workflows.jobs.outcome import flag
from napari_supple._workflows.jobs.settings import Job, job_of
from napari_supple.io.atomic import PathLike

_OUTPUTS = {
    "register": "warp.json",
    "apply": "warped.tif",
    "embed": "embedding.csv",
    "denoise": "denoised.tif",
    "align": "aligned.tif",
}


def command(verb: str, inputs: Sequence[PathLike | None], options: Mapping[str, Any]) -> str:
    """One line for this system's shell.

    `options` are the fields of the verb's class in `settings`, among them `output`. An input of None is an image
    without a file, and gets a name to save it under.

    >>> command("denoise", [None], {"quality": "fast", "strength": 1.0, "rician": True})
    'supple denoise unsaved-image.tif -o denoised.tif --quality fast --rician'
    """
    return command_of(_job(verb, inputs, options))


def script(verb: str, inputs: Sequence[PathLike | None], options: Mapping[str, Any]) -> str:
    """A short program over the public API that does what `command` does. It reads the headers of the inputs."""
    from napari_supple._workflows.jobs.scripts import script_of

    job = _job(verb, inputs, options)
    return script_of(job, [path for path, given in zip(job.inputs, inputs, strict=True) if given is None])


def command_of(job: Job) -> str:
    words = ["supple", job.verb, *map(_path, job.inputs), *(w for path in job.output for w in ("-o", _path(path)))]
    # A default that was given may replace a session's value.
    explicit = job.model_fields_set if any(path.name.endswith(".supple.json") for path in job.inputs) else ()
    for name, value in job:
        usual = value == type(job).model_fields[name].default
        if name in ("inputs", "output") or value is None or value == () or (usual and name not in explicit):
            continue
        if isinstance(value, bool):
            words += [flag(name)] if value else [flag(f"no_{name}")] * (name in ("robust", "labels", "pyramid"))
        else:
            text = _path(value) if isinstance(value, Path) else ",".join(map(str, np.atleast_1d(value).tolist()))
            words += [f"{flag(name)}={text}"] if text.startswith("-") else [flag(name), text]
    return subprocess.list2cmdline(words) if os.name == "nt" else shlex.join(words)


def _path(path: Path) -> str:
    return f".{os.sep}{path}" if str(path).startswith("-") else str(path)


def _job(verb: str, inputs: Sequence[PathLike | None], options: Mapping[str, Any]) -> Job:
    if verb not in _OUTPUTS:
        raise InputError(f"The verb must be one of {', '.join(_OUTPUTS)}; got {verb!r}.")
    names = ("reference", "moving") if verb == "register" else ("image", "image")
    paths = [Path(f"unsaved-{names[min(n, 1)]}.tif" if path is None else path) for n, path in enumerate(inputs)]
    plain = {
        name: value.tolist() if isinstance(value, np.ndarray | np.generic) else value for name, value in options.items()
    }
    return job_of(verb, plain | {"inputs": paths, "output": plain.get("output") or _OUTPUTS[verb]})
