"""The vendors' compilers that run without their GPU: NVIDIA's NVRTC, and Mesa's four Vulkan drivers."""

import os
import platform
import re
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Protocol

from bench.kernels import assembly
from bench.support import ROOT, BenchError, existing, progress, python_with

CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "sinew-dev"
REPORTER = Path(__file__).with_name("pipeline_report.c")


@dataclass(frozen=True)
class Compiled:
    """What a compiler made of one kernel."""

    loop_instructions: int
    loop_multiply_adds: int
    registers: int
    spills: int
    has_tensor_cores: bool = False


class Compiler(Protocol):
    def settings(self) -> list[str]:
        """The GPU, as default-kernels takes it."""

    def reports(self, binaries: dict[Path, str]) -> list[str]:
        """The statistics and the assembly of each binary, given the letters of its bindings."""

    def read(self, report: str) -> Compiled: ...


def output_of(command: Sequence[str | Path], **variables: str) -> str:
    result = subprocess.run(
        command, env=os.environ | variables, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    )
    if result.returncode != 0:
        raise BenchError(f"`{' '.join(map(str, command[:4]))} ...` failed:\n{result.stdout[-2000:]}")
    return result.stdout


def number_after(pattern: str, report: str) -> int:
    found = re.search(pattern + r"\s*(0x[0-9a-f]+|\d+)", report)
    if not found:
        raise BenchError(f"a compiler's report lacks `{pattern}`")
    return int(found[1], 0)


@dataclass(frozen=True)
class Nvidia:
    sm: int
    multiprocessors: int
    has_tensor_cores: bool

    def settings(self) -> list[str]:
        os.environ["CUDA_PATH"] = output_of([ROOT / "scripts" / "cuda-toolkit", "--install"]).splitlines()[-1]
        gpu = f"sm={self.sm} units={self.multiprocessors} matrices={self.has_tensor_cores:d}"
        return f"{gpu} vendor={0x10DE} group_size=1024 shared_bytes=49152 bindings=16 halves=1".split()

    def reports(self, binaries: dict[Path, str]) -> list[str]:
        environment = python_with("nvidia-cuda-nvdisasm==13.2.*").parent.parent
        nvdisasm = next(environment.glob("lib/*/site-packages/nvidia/*/bin/nvdisasm"))
        return [output_of([nvdisasm, binary]) for binary in binaries]

    def read(self, report: str) -> Compiled:
        def attribute(name: str) -> int:
            return number_after(rf"(?s)EIATTR_{name}.*?index@\(sinew_kernel\).*?\.word", report)

        loop = assembly.inner_loop(report.splitlines(), assembly.NVIDIA)
        # A kernel has a stack only for spills, and for arrays that did not become registers.
        return Compiled(*loop, attribute("REGCOUNT"), attribute("FRAME_SIZE"), "HMMA" in report)


@cache
def arm_mesa() -> Path:
    """A root with Mesa 25 for arm64: the drivers of Arm boards, and stand-ins for their kernel drivers."""
    folder = CACHE / "mesa"
    root = folder / "arm64"
    if (folder / "complete").exists():
        return root
    progress(f"Installing Mesa for arm64 into {folder}")
    for part in ("lists", "archives"):
        (folder / part / "partial").mkdir(parents=True, exist_ok=True)
    (folder / "status").touch()
    archive = "deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] http://deb.debian.org/debian"
    (folder / "sources.list").write_text(f"{archive} bookworm main\n{archive} bookworm-backports main\n")
    # With lists and a status of its own, apt leaves the system as it is.
    options = {
        "Dir::Etc::SourceList": folder / "sources.list",
        "Dir::Etc::SourceParts": folder / "none",
        "Dir::State::Lists": folder / "lists",
        "Dir::State::Status": folder / "status",
        "Dir::Cache": folder,
        "APT::Architecture": "arm64",
        "APT::Architectures": "arm64",
        "Acquire::Languages": "none",
    }
    apt = ["apt-get", "-qq", *(f"-o{name}={value}" for name, value in options.items())]
    output_of([*apt, "update"])
    wanted = ["mesa-vulkan-drivers", "mesa-drm-shim", "libvulkan1"]
    output_of(
        [*apt, "install", "--download-only", "--no-install-recommends", "-t", "bookworm-backports", *wanted]
    )
    for package in (folder / "archives").glob("*.deb"):
        # Only lavapipe and AMD's driver need these, and they are most of the bytes.
        if not package.name.startswith(("libllvm", "libicu", "libz3")):
            output_of(["dpkg", "--extract", package, root])
    (folder / "complete").touch()
    return root


@cache
def reporter(compiler: str, *libraries: str | Path) -> Path:
    program = CACHE / f"pipeline-report-{compiler}"
    output_of([compiler, "-rdynamic", "-idirafter", "/usr/include", REPORTER, *libraries, "-o", program])
    return program


class Mesa:
    """A Vulkan driver, through pipeline_report.c."""

    def run(self, arguments: Sequence[str | Path]) -> str:
        raise NotImplementedError

    def settings(self) -> list[str]:
        return re.findall(r"\b[a-z_]+=\d+", self.run([]))

    def reports(self, binaries: dict[Path, str]) -> list[str]:
        output = self.run([argument for pair in binaries.items() for argument in pair])
        return re.split(r"(?m)^## .*\n", output)[1:]


class Radeon(Mesa):
    def run(self, arguments: Sequence[str | Path]) -> str:
        driver = Path(f"/usr/share/vulkan/icd.d/radeon_icd.{platform.machine()}.json")
        return output_of(
            [reporter("cc", "-lvulkan"), *arguments],
            RADV_FORCE_FAMILY="navi21",
            VK_ICD_FILENAMES=str(existing(driver, "install mesa-vulkan-drivers")),
        )

    def read(self, report: str) -> Compiled:
        loop = assembly.inner_loop(report.splitlines(), assembly.AMD)
        spills = sum(
            number_after(f"{name}:", report) for name in ("Spilled SGPRs", "Spilled VGPRs", "Scratch size")
        )
        return Compiled(*loop, number_after(r"\nVGPRs:", report), spills)


class Emulated(Mesa):
    """A driver of an Arm board, under QEMU."""

    def __init__(self, driver: str, kernel_driver: str, **variables: str) -> None:
        self.driver, self.kernel_driver, self.variables = driver, kernel_driver, variables

    def run(self, arguments: Sequence[str | Path]) -> str:
        root = arm_mesa()
        libraries = root / "usr/lib/aarch64-linux-gnu"
        program = reporter(
            "aarch64-linux-gnu-gcc", libraries / "libvulkan.so.1", "-Wl,--allow-shlib-undefined"
        )
        stand_in = libraries / f"lib{self.kernel_driver}_noop_drm_shim.so"
        return output_of(
            ["qemu-aarch64", "-L", root, "-E", f"LD_PRELOAD={stand_in}", program, *arguments],
            VK_ICD_FILENAMES=str(root / f"usr/share/vulkan/icd.d/{self.driver}_icd.json"),
            MESA_SHADER_CACHE_DISABLE="true",
            **self.variables,
        )


def highest_register(pattern: str, text: str) -> int:
    return 1 + max(map(int, re.findall(pattern, text)), default=0)


class Adreno(Emulated):
    def __init__(self) -> None:
        super().__init__("freedreno", "freedreno", FD_GPU_ID="660")

    def read(self, report: str) -> Compiled:
        loop = assembly.inner_loop(report.splitlines(), assembly.ADRENO)
        # It counts registers in vectors of four, and a spill is a store to private memory.
        return Compiled(
            *loop, 4 * number_after("Registers used:", report), number_after("STP Count:", report)
        )


class Mali(Emulated):
    def __init__(self) -> None:
        super().__init__("panfrost", "panfrost", PAN_GPU_ID="a867", PAN_I_WANT_A_BROKEN_VULKAN_DRIVER="1")

    def read(self, report: str) -> Compiled:
        # It gives no statistics, but only a spill needs the address of a thread's own memory.
        loop = assembly.inner_loop(report.splitlines(), assembly.MALI)
        return Compiled(*loop, highest_register(r"\br(\d+)", report), report.count("thread_local_pointer"))


class RaspberryPi(Emulated):
    def __init__(self) -> None:
        super().__init__("broadcom", "v3d", V3D_POSE_AS_PI5="1")

    def read(self, report: str) -> Compiled:
        loop = assembly.inner_loop(report.splitlines(), assembly.VIDEOCORE)
        return Compiled(*loop, highest_register(r"\brf(\d+)", report), number_after("Spill Size:", report))


# By the name that --targets takes: a title, and the compiler.
TARGETS: dict[str, tuple[str, Compiler]] = {
    "sm_87": ("NVIDIA sm_87 (Orin Nano)", Nvidia(87, 8, True)),
    "sm_87-plain": ("NVIDIA sm_87, no tensor cores", Nvidia(87, 8, False)),
    "sm_90": ("NVIDIA sm_90 (H100)", Nvidia(90, 132, True)),
    "rdna2": ("AMD RDNA2 (RADV)", Radeon()),
    "adreno": ("Adreno 660 (Turnip)", Adreno()),
    "mali": ("Mali-G610 (PanVK)", Mali()),
    "pi": ("Raspberry Pi 5 (V3DV)", RaspberryPi()),
}
