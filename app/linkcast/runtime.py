"""Opening ONNX Runtime's sessions, without the defaults that would surprise an operator."""

import os

from linkcast.errors import DeviceError

# ONNX Runtime sends telemetry unless this is set before it is imported.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import onnxruntime
from onnxruntime import InferenceSession, OrtValue, SessionOptions

__all__ = ["InferenceSession", "OrtValue", "has_cuda", "open_session", "session_options"]

_CUDA = "CUDAExecutionProvider"


def has_cuda() -> bool:
    """Whether this is the GPU build."""
    return _CUDA in onnxruntime.get_available_providers()


def session_options(threads: int) -> SessionOptions:
    options = SessionOptions()
    options.intra_op_num_threads = threads
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    return options


def open_session(model: bytes, options: SessionOptions, device: str = "cpu") -> InferenceSession:
    if device == "cpu":
        return InferenceSession(model, options, ["CPUExecutionProvider"])
    onnxruntime.preload_dlls()  # Finds the CUDA libraries that pip installed.
    try:
        providers = [(_CUDA, {"use_tf32": "0"})]
        session = InferenceSession(model, options, providers, enable_fallback=0)
    except Exception as error:  # Its errors share no narrower base.
        raise DeviceError(f"ONNX Runtime cannot use the GPU: {error}") from error
    if _CUDA not in session.get_providers():
        raise DeviceError("ONNX Runtime cannot use the GPU; its own message is above.")
    return session
