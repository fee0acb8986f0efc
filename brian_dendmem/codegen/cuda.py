"""brian2cuda's code object with the package's templates, and the settings with which it builds."""

import logging
from pathlib import Path
from typing import Any

from brian2 import prefs
from brian2cuda import device as cuda_device
from brian2cuda.codeobject import CUDAStandaloneCodeObject
from brian2cuda.utils import gputools, stringtools

from brian_dendmem.codegen import TEMPLATE_CONSTANTS, cuda_toolkit


class CudaCode(CUDAStandaloneCodeObject):
    """The code object of the package's models on the CUDA device."""

    templater = CUDAStandaloneCodeObject.templater.derive(
        __package__, env_globals=TEMPLATE_CONSTANTS
    )


def _in_single_precision(code: str) -> str:
    """With float32, brian2cuda makes every literal a float. Ours stay double, as on the CPU."""
    return code if "DENDMEM_INLINE" in code else stringtools.replace_floating_point_literals(code)


def _is_about_users_code(record: logging.LogRecord) -> bool:
    """It warns of any 64-bit integer beside a function, such as the keys of our noise."""
    return "_noise_" not in record.getMessage()


def prepare_device(device: Any) -> None:
    """Raise unless the device can work here, and mend what brian2cuda 1.0b1 gets wrong.

    With a ``compute_capability`` among brian2cuda's preferences, no GPU is looked for.
    """
    settings = prefs.devices.cuda_standalone.cuda_backend
    toolkit = cuda_toolkit.find_toolkit(settings.cuda_path)
    gputools.restore_cuda_installation(
        {
            "cuda_path": str(toolkit.nvcc.parent.parent),
            "nvcc_path": str(toolkit.nvcc),
            "runtime_version": toolkit.release,
        }
    )
    capability = settings.compute_capability
    if settings.gpu_id is None or capability is not None:
        capability = capability or cuda_toolkit.usable_gpu(settings.cuda_path).capability
        cuda_toolkit.check_capability(toolkit, capability)
        # brian2cuda's own search needs a sample program that recent toolkits no longer ship.
        gputools.restore_gpu_selection(
            {
                "available_gpus": [],
                "selected_gpu_id": settings.gpu_id or 0,
                "selected_gpu_compute_capability": capability,
            }
        )
    cls = type(device)

    def generate_makefile(
        writer: Any, compiler: str, flags: list[str], link: list[str], *more: Any
    ) -> None:
        # Its C++11 is too old for the thrust of CUDA 13. Of two such flags, nvcc obeys the last.
        host = [flag for flag in flags if not flag.startswith("-std=")]
        curand = [f'"{flag}"' for flag in toolkit.link_curand(Path(device.project_dir))]
        users = settings.extra_compile_args_nvcc
        settings.extra_compile_args_nvcc = [*users, *cuda_toolkit.NVCC_FLAGS]
        try:
            cls.generate_makefile(device, writer, compiler, host, [*link, *curand], *more)
        finally:
            settings.extra_compile_args_nvcc = users

    def in_lower_case(method: Any) -> Any:
        # The program lower-cases each run argument, and would miss the file of I_stim in silence.
        def prepare(key: Any, value: Any) -> tuple[Any, ...]:
            name, text, file, array = method(device, key, value)
            return name, text.lower(), file and file.lower(), array

        return prepare

    logging.getLogger("brian2cuda.cuda_generator").addFilter(_is_about_users_code)
    cuda_device.replace_floating_point_literals = _in_single_precision
    device.generate_makefile = generate_makefile
    device._prepare_variableview_run_arg = in_lower_case(cls._prepare_variableview_run_arg)
    device._prepare_timed_array_run_arg = in_lower_case(cls._prepare_timed_array_run_arg)
