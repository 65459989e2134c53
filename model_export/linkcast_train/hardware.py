"""Choosing the device and the precision from what the machine has."""

import os

import torch
import torch.utils.deterministic

from linkcast.errors import InputError
from linkcast.machine import usable_cores


def prepare_device(name: str) -> torch.device:
    """`auto`, `cpu` or `cuda`, set up for a repeatable run."""
    if name == "cuda" and not torch.cuda.is_available():
        raise InputError(
            f"--device cuda: torch {torch.__version__} finds no CUDA device.", field="device"
        )
    torch.set_num_threads(min(torch.get_num_threads(), usable_cores()))
    torch.set_flush_denormal(True)
    if name == "cpu" or not torch.cuda.is_available():
        return torch.device("cpu")
    os.environ.setdefault("CUBLAS_WORKSPACE_CONFIG", ":4096:8")
    torch.use_deterministic_algorithms(True, warn_only=True)
    torch.utils.deterministic.fill_uninitialized_memory = False  # type: ignore[attr-defined]
    return torch.device("cuda")


def product_dtype(precision: str, device: torch.device) -> torch.dtype:
    """The type of matrix products. Weights and their updates are always float32."""
    if precision == "auto":
        if device.type == "cuda":
            fast = torch.cuda.is_bf16_supported(including_emulation=False)
        else:
            fast = any(torch.cpu.get_capabilities().get(x) for x in ("avx512_bf16", "amx_bf16"))
        return torch.bfloat16 if fast else torch.float32
    return torch.bfloat16 if precision == "bfloat16" else torch.float32
