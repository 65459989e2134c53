"""Turning a missing optional dependency into the command that installs it."""

from importlib.util import find_spec

from linkcast.errors import MissingExtraError

_MODULES = {
    "cpu": ("onnxruntime", "faiss"),
    "train": ("torch", "onnxscript", "safetensors", "optuna", "jinja2", "matplotlib"),
    "ray": ("ray",),
    "storage": ("obstore",),
}


def require(*extras: str) -> None:
    missing = [module for extra in extras for module in _MODULES[extra] if not find_spec(module)]
    if missing:
        raise MissingExtraError(
            f"{missing[0]} is not installed. In linkcast's source folder, run: "
            f'pip install ".[{",".join(extras)}]"'
        )
