"""Exact products of int8 matrices, by ONNX Runtime."""

from functools import cache

import numpy as np
from onnx import TensorProto, helper

from linkcast.arrays import Ints
from linkcast.runtime import OrtValue, open_session, session_options


class ByteProduct:
    """Multiplies rows by fixed ones, which it holds in the processor's own layout; thread-safe.

    The fixed values are within ±127, and the others within ±`limit`.
    """

    def __init__(self, fixed: Ints, limit: int) -> None:
        # The fast instructions take one side unsigned.
        self._zero = limit + 1
        columns = np.ascontiguousarray(fixed.T, dtype=np.int8)
        options, value = session_options(threads=1), OrtValue.ortvalue_from_numpy(columns)
        options.enable_cpu_mem_arena = False
        options.add_external_initializers(["fixed"], [value])
        self._session = open_session(_model(len(columns), len(fixed), self._zero), options)

    def __call__(self, rows: Ints, out: Ints) -> None:
        unsigned = rows.view(np.uint8) + np.uint8(self._zero)
        binding = self._session.io_binding()
        binding.bind_cpu_input("rows", unsigned)
        binding.bind_output("products", "cpu", 0, TensorProto.INT32, out.shape, out.ctypes.data)
        self._session.run_with_iobinding(binding)


@cache
def safe_limit() -> int:
    """127, or 63 where pairs of products saturate in 16 bits, as on x86 without VNNI."""
    product = ByteProduct(np.full((64, 64), 127), 127)
    for count in (1, 16):
        out = np.empty((count, 64), dtype=np.int32)
        product(np.full((count, 64), 127, dtype=np.int8), out)
        if (out != 64 * 127 * 127).any():
            return 63
    return 127


def _model(dim: int, count: int, zero: int) -> bytes:
    fixed = TensorProto(name="fixed", data_type=TensorProto.INT8, dims=[dim, count])
    fixed.data_location = TensorProto.EXTERNAL
    fixed.external_data.add(key="location", value="fixed")
    graph = helper.make_graph(
        [helper.make_node("MatMulInteger", ["rows", "fixed", "zero"], ["products"])],
        "byte_product",
        [helper.make_tensor_value_info("rows", TensorProto.UINT8, ["batch", dim])],
        [helper.make_tensor_value_info("products", TensorProto.INT32, ["batch", count])],
        [fixed, helper.make_tensor("zero", TensorProto.UINT8, [], [zero])],
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 18)], ir_version=10)
    serialised: bytes = model.SerializeToString()
    return serialised
