"""Whether torch can compute on this machine's GPU, and if not, why."""

import re
import shutil
import subprocess
import warnings
from pathlib import Path

from mcmot.errors import McmotError

_OLDEST_DRIVER = {"11": 450, "12": 525, "13": 580}  # by CUDA's major version
_FAULT = re.compile(r"CUDA (driver )?error|cuDNN error|CUBLAS_STATUS|CUDNN_STATUS|\bECC\b")


class DeviceError(McmotError):
    """The GPU or its driver is at fault, and no input is."""


def is_device_fault(error: BaseException) -> bool:
    """Such a fault lasts for the life of the process. A batch that is too large for the memory is not one."""
    return isinstance(error, DeviceError) or (isinstance(error, RuntimeError) and bool(_FAULT.search(str(error))))


def has_nvidia_driver() -> bool:
    """Does not import torch, which is slow."""
    return bool(shutil.which("nvidia-smi")) or Path("/dev/nvidiactl").exists()


def check_gpu() -> None:
    """Run real kernels, since torch can call a card available on which every kernel fails."""
    import torch

    try:
        with warnings.catch_warnings(action="ignore"):
            ones = torch.ones(2, 8, 8, 8, dtype=torch.float16, device="cuda")
            sums = torch.nn.functional.conv2d(ones, ones).flatten(1)
            if (sums @ sums.sign()).unique().tolist() != [1024]:
                raise RuntimeError("it gives wrong sums")
    except (RuntimeError, AssertionError) as error:  # A build without CUDA fails an assertion.
        cause = str(error).strip().partition("\n")[0].rstrip(".")
        raise DeviceError(f"torch cannot use the GPU: {cause}. {_installed()} {_needed()}") from error


def _installed() -> str:
    query = ["nvidia-smi", "--query-gpu=name,compute_cap,driver_version", "--format=csv,noheader"]
    try:
        lines = subprocess.run(query, capture_output=True, text=True, timeout=30, check=True).stdout.splitlines()
        name, capability, driver = lines[0].rsplit(", ", 2)
    except (OSError, subprocess.SubprocessError, IndexError, ValueError):
        return "NVIDIA's driver does not answer: is it installed, and given to this container?"
    return f"The card is {name} (compute capability {capability}), with driver {driver}."


def _needed() -> str:
    import torch

    if torch.version.cuda is None:
        return f"torch {torch.__version__} is built without CUDA."
    oldest = _OLDEST_DRIVER.get(torch.version.cuda.partition(".")[0])
    cards = torch.cuda.get_arch_list()
    return (
        f"torch {torch.__version__} is built for CUDA {torch.version.cuda}"
        + (f", which needs driver {oldest} or later" if oldest else "")
        + (f", and for cards from {cards[0]} up." if cards else ".")
    )
