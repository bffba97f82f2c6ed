"""Builds every .pyx in fastvec/_core, and each kernel target with its own CPU flags.

FASTVEC_DEBUG=1 turns bounds checks on.
"""

import os
import platform
import sysconfig
from pathlib import Path

from Cython.Build import cythonize
from setuptools import Extension, setup

CORE = Path("fastvec/_core")
DEBUG = os.environ.get("FASTVEC_DEBUG") == "1"
PLATFORM = sysconfig.get_platform()
if PLATFORM.endswith("universal2"):
    # python.org's macOS build compiles each file for two CPUs, and a kernel is written for one.
    os.environ["ARCHFLAGS"] = f"-arch {platform.machine()}"
    PLATFORM = PLATFORM.replace("universal2", platform.machine())
MSVC = PLATFORM.startswith("win")
X86 = PLATFORM.endswith(("x86_64", "amd64"))
ARM = PLATFORM.endswith(("aarch64", "arm64"))

# The row operations keep small arrays in registers, which takes the unrolling of -O3.
COMMON_FLAGS = ["-O3", "-g" if DEBUG else "-g0"]

# module: (whether this platform has it, MSVC's flags, GCC's and Clang's)
TARGETS = {
    "kernel_avx512": (X86, ["/arch:AVX512"], ["-mavx512f", "-mavx2", "-mfma", "-mprfchw"]),
    "kernel_avx2": (X86, ["/arch:AVX2"], ["-mavx2", "-mfma", "-mprfchw"]),
    "kernel_neon": (ARM, [], []),
}


def extensions():
    for source in sorted(CORE.glob("*.pyx")):
        wanted, msvc_flags, flags = TARGETS.get(source.stem, (True, [], []))
        if wanted:
            yield Extension(
                f"fastvec._core.{source.stem}",
                [source.as_posix()],
                include_dirs=[CORE.as_posix()],
                depends=[header.as_posix() for header in CORE.glob("*.h")],
                extra_compile_args=msvc_flags if MSVC else [*COMMON_FLAGS, *flags],
            )


setup(
    ext_modules=cythonize(
        list(extensions()),
        build_dir="build/debug" if DEBUG else "build/release",
        compiler_directives={
            "language_level": 3,
            "boundscheck": DEBUG,
            "initializedcheck": DEBUG,
            "wraparound": False,
            "cdivision": True,
            "auto_pickle": False,
            "autotestdict": False,
        },
    ),
    options={"build_ext": {"parallel": os.cpu_count()}},
)
