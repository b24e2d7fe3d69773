"""Count the operations that make the host wait for a GPU's result. They are the same on a CPU."""

from contextlib import contextmanager

import torch
from torch.overrides import TorchFunctionMode
from torch.utils._python_dispatch import TorchDispatchMode

aten = torch.ops.aten
INDEXING = (aten.index, aten.index_put, aten.index_put_, aten._index_put_impl_)


@contextmanager
def host_reads():
    reads = []

    class Operators(TorchDispatchMode):
        def __torch_dispatch__(self, operator, types, args=(), kwargs=None):
            if operator.overloadpacket in INDEXING:  # only a mask must be counted on the host
                waits = any(index is not None and index.dtype == torch.bool for index in args[1])
            else:
                tags = {torch.Tag.data_dependent_output, torch.Tag.dynamic_output_shape}
                waits = tags.intersection(operator.tags) or operator is aten.index_fill_.int_Tensor
            if waits:
                reads.append(str(operator))
            return operator(*args, **kwargs or {})

    class Methods(TorchFunctionMode):
        def __torch_function__(self, function, types, args=(), kwargs=None):
            if function.__name__ in ("cpu", "numpy", "tolist", "__array__"):
                reads.append(function.__name__)
            return function(*args, **kwargs or {})

    with Operators(), Methods():
        yield reads
