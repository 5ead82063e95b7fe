"""Setting glibc's allocator for a process that handles many chunks of about a megabyte."""

import ctypes
import platform

_TRIM_THRESHOLD, _MMAP_THRESHOLD, _ARENA_MAX = -1, -3, -8  # from malloc.h


def tune_heap() -> None:
    if platform.libc_ver()[0] == "glibc":
        set_option = ctypes.CDLL(None).mallopt
        set_option(_ARENA_MAX, 1)  # or each thread keeps its own heap of freed vectors
        # Keep freed chunks for reuse: giving them back costs a page fault for every 4 KiB.
        set_option(_MMAP_THRESHOLD, 8 << 20)
        set_option(_TRIM_THRESHOLD, 64 << 20)
