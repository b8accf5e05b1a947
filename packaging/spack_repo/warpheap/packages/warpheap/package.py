from pathlib import Path

from spack_repo.builtin.build_systems.cmake import CMakePackage
from spack_repo.builtin.build_systems.cuda import CudaPackage

from spack.package import conflicts, depends_on, license, requires, variant, version


class Warpheap(CMakePackage, CudaPackage):
    """A heap for GPU kernels, with a leak checker, a profiler and a CPU warp emulator."""

    git = Path(__file__).resolve().parents[5].as_uri()  # the checkout that holds this recipe

    license("Apache-2.0 WITH LLVM-exception")

    version("main", branch="main")

    variant("emu", default=True, description="The CPU warp emulator")
    variant("openmp", default=False, description="OpenMP offload with clang 19")

    requires("platform=linux")
    conflicts("%gcc@:15")
    conflicts("cuda_arch=none", when="+cuda", msg="name the GPUs, as in cuda_arch=90")

    depends_on("c", type="build")
    depends_on("cxx", type="build")
    depends_on("cmake@4.4:", type="build")
    depends_on("jansson")
    depends_on("protobuf-c")
    depends_on("zlib-api")
    depends_on("elfutils", when="+emu")
    depends_on("valgrind", when="+emu", type="build")
    depends_on("cuda@13:", when="+cuda")
    depends_on("llvm@19 +clang +lld +offload", when="+openmp")

    def cmake_args(self) -> list[str]:
        wanted = [name for name in ("cuda", "openmp", "emu") if self.spec.satisfies(f"+{name}")]
        arguments = [
            self.define("WARPHEAP_REQUIRE", wanted),
            self.define("WARPHEAP_SKIP", [name for name in ("cuda", "hip", "openmp", "emu") if name not in wanted]),
            self.define("BUILD_TESTING", False),
        ]
        if "openmp" in wanted:
            arguments.append(self.define("WARPHEAP_CLANG", self.spec["llvm"].prefix.bin.clang))
        return arguments
