"""Work on a batch in parts that fit in memory."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar

from stimuli_pipeline.errors import PipelineError

T = TypeVar("T")
# The words of CUDA and Apple's GPU, of the CPU, and of cuDNN and cuBLAS. Each is a RuntimeError.
_OUT_OF_MEMORY = re.compile("out of memory|can't allocate memory|ALLOC_FAILED")


@dataclass
class Halving:
    """Takes up to `size` pictures at once. When they do not fit, it takes half from then on."""

    size: int
    say: Callable[[str], None]

    def map(self, work: Callable[..., T], *batches: Any) -> list[T]:
        """Cut batches of one length into the same parts, and return each part's result."""
        results, done = [], 0
        while count := min(self.size, len(batches[0]) - done):
            try:
                results.append(work(*(batch[done : done + count] for batch in batches)))
                done += count
            except RuntimeError as error:
                if not _OUT_OF_MEMORY.search(str(error)):
                    raise
                if count == 1:
                    raise PipelineError(
                        "The device has too little memory for even one picture. Stop other "
                        "programs that use it, or choose another --device or a smaller --model. "
                        "Then run the command again, and it will resume."
                    ) from None
                self.size = count // 2
                self.say(f"{count} pictures do not fit in memory. Going on with {self.size}.")
        return results
