"""CLBlast's fp32 matrix product on the first OpenCL device, which is also the one that its tuner takes."""

import statistics
import time
from ctypes import CDLL, byref, c_char_p, c_float, c_size_t, c_uint64, c_void_p, create_string_buffer

from bench.support import BenchError

ANY_DEVICE, DEVICE_NAME, COPY_HOST_PTR = 0xFFFFFFFF, 0x102B, 32
ROW_MAJOR, COLUMN_MAJOR, AS_IT_IS, TRANSPOSED, FP32 = 101, 102, 111, 112, 32
RUNS = 3


def check(status: int, doing: str) -> None:
    if status != 0:
        raise BenchError(f"cannot {doing}: error {status}")


class Clblast:
    def __init__(self, side: int) -> None:
        try:
            self.cl, self.library = CDLL("libOpenCL.so.1"), CDLL("libclblast.so.1")
        except OSError as error:
            raise BenchError(f"{error}: install libclblast1") from error
        for function in (self.cl.clCreateContext, self.cl.clCreateCommandQueue, self.cl.clCreateBuffer):
            function.restype = c_void_p
        platform, self.device, name = c_void_p(), c_void_p(), create_string_buffer(1024)
        check(self.cl.clGetPlatformIDs(1, byref(platform), None), "find an OpenCL platform")
        check(
            self.cl.clGetDeviceIDs(platform, c_uint64(ANY_DEVICE), 1, byref(self.device), None),
            "find a device",
        )
        self.cl.clGetDeviceInfo(self.device, DEVICE_NAME, c_size_t(len(name)), name, None)
        self.device_name = name.value.decode().strip()
        context = c_void_p(self.cl.clCreateContext(None, 1, byref(self.device), None, None, None))
        self.queue = c_void_p(self.cl.clCreateCommandQueue(context, self.device, c_uint64(0), None))
        self.side = c_size_t(side)
        numbers = bytes(c_float(0.01)) * side**2
        self.matrices = [
            c_void_p(
                self.cl.clCreateBuffer(
                    context, c_uint64(COPY_HOST_PTR), c_size_t(len(numbers)), numbers, None
                )
            )
            for _ in range(3)
        ]
        self.layout = COLUMN_MAJOR

    def use(self, settings: dict[str, int]) -> None:
        names = (c_char_p * len(settings))(*(name.encode() for name in settings))
        values = (c_size_t * len(settings))(*settings.values())
        status = self.library.CLBlastOverrideParameters(
            self.device, b"Xgemm", FP32, c_size_t(len(settings)), names, values
        )
        check(status, "set CLBlast's parameters")
        # The layouts in which its two kinds of kernel transpose least.
        self.layout = ROW_MAJOR if settings["GEMMK"] else COLUMN_MAJOR

    def multiply(self) -> None:
        side = self.side
        a, b, c = ((matrix, c_size_t(0), side) for matrix in self.matrices)
        layout = (self.layout, AS_IT_IS, TRANSPOSED if self.layout == COLUMN_MAJOR else AS_IT_IS)
        status = self.library.CLBlastSgemm(
            *layout, side, side, side, c_float(1), *a, *b, c_float(0), *c, byref(self.queue), None
        )
        check(status, "multiply with CLBlast")
        check(self.cl.clFinish(self.queue), "finish CLBlast's product")


def median_ms(side: int, settings: dict[str, int]) -> float:
    """With no settings, as shipped. Call it in a new process, since CLBlast never forgets them."""
    peer = Clblast(side)
    if settings:
        peer.use(settings)
    times = []
    for _ in range(1 + RUNS):
        start = time.perf_counter()
        peer.multiply()
        times.append(1000 * (time.perf_counter() - start))
    return statistics.median(times[1:])
