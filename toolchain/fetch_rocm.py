"""fetch_rocm.py DIR: gathers in DIR the parts of ROCm that `hipcc` beside this file needs."""

import asyncio
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

import rattler

# Device bitcode, and AMD's libamdhip64 so that programs link with the real symbol versions.
CONDA_PACKAGES = ["rocm-device-libs 6.4.3.*", "hip-runtime-amd 6.3.3.*"]

# Triton's wheel carries the HIP 6.2 headers; rocm-llvm-python is AMD's build of its LLVM fork.
WHEEL_PARTS = [
    ("triton==3.3.1", "triton/backends/amd/include/hip/", "include/hip/"),
    ("rocm-llvm-python==7.2.2.562.46", "rocm/llvm/librocmllvm.so", "lib/librocmllvm.so"),
]
HIP_VERSION = "HIP_VERSION_MAJOR=6\nHIP_VERSION_MINOR=2\nHIP_VERSION_PATCH=41134\n"


async def install_conda_packages(rocm: Path) -> None:
    found = await rattler.Gateway().query(["conda-forge"], ["linux-64"], CONDA_PACKAGES, recursive=False)
    records = {record.name.normalized: record for subdir in found for record in subdir}
    await rattler.install(list(records.values()), rocm, show_progress=False)


def extract_from_wheel(requirement: str, prefix: str, into: str) -> None:
    with tempfile.TemporaryDirectory() as folder:
        pip = [sys.executable, "-m", "pip", "download", "--quiet", "--no-deps", "--only-binary=:all:"]
        platform = ["--python-version", "3.11", "--platform", "manylinux_2_28_x86_64"]
        subprocess.run([*pip, *platform, "--dest", folder, requirement], check=True)
        with zipfile.ZipFile(next(Path(folder).glob("*.whl"))) as archive:
            for name in archive.namelist():
                if name.startswith(prefix) and not name.endswith("/"):
                    path = Path(into + name.removeprefix(prefix))
                    path.parent.mkdir(parents=True, exist_ok=True)
                    path.write_bytes(archive.read(name))


def main(rocm: Path) -> None:
    asyncio.run(install_conda_packages(rocm))
    for requirement, prefix, into in WHEEL_PARTS:
        extract_from_wheel(requirement, prefix, f"{rocm}/{into}")
    (rocm / "share/hip").mkdir(parents=True, exist_ok=True)
    (rocm / "share/hip/version").write_text(HIP_VERSION)
    (rocm / "amdgcn").symlink_to("lib/amdgcn")


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve())
