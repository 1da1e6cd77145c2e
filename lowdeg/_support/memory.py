"""The memory available to this process."""

from contextlib import suppress
from pathlib import Path

# Allocations below this size are assumed to succeed, without a query of the operating system.
UNCHECKED_MEMORY_BYTES = 1 << 26
_CGROUP_LIMIT_PATHS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")


def get_available_memory() -> int:
    """Return the minimum, in bytes, of the available physical memory, the cgroup limit and RLIMIT_AS."""
    import psutil

    limits = [int(psutil.virtual_memory().available)]
    for path in _CGROUP_LIMIT_PATHS:
        with suppress(OSError, ValueError):
            limits.append(int(Path(path).read_text()))
    with suppress(ImportError):
        import resource

        limits.append(resource.getrlimit(resource.RLIMIT_AS)[0])
    return min(limit for limit in limits if limit > 0)
