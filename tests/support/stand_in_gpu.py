"""A stand-in for a GPU: a device whose tensors wrap the CPU's, and refuse to mix with them.

It allows what CUDA allows: a copy between the two, a CPU tensor with no dimension as an operand,
and CPU indices into a tensor of the device. It shows nothing of autocast, NCCL or DDP.
Importing this registers the device for the rest of the process, and makes it torch's accelerator.
"""

from functools import partial

import torch
from torch.utils._pytree import tree_leaves, tree_map
from torch.utils.backend_registration import _setup_privateuseone_for_python_backend

_setup_privateuseone_for_python_backend("standin")
GPU, CPU, aten = torch.device("standin", 0), torch.device("cpu"), torch.ops.aten
INDEXING = {aten.index, aten.index_put, aten.index_put_, aten._index_put_impl_}


class MisplacedTensor(RuntimeError):
    pass


class OnGpu(torch.Tensor):
    __torch_function__ = torch._C._disabled_torch_function_impl

    @staticmethod
    def __new__(cls, host):
        # A view of an ordinary tensor is an ordinary tensor, also in inference mode.
        with torch.inference_mode(host.is_inference()):
            self = cls._make_wrapper_subclass(
                cls, host.shape, host.stride(), host.storage_offset(), dtype=host.dtype, device=GPU
            )
        self.host = host
        return self

    def __repr__(self):
        return f"OnGpu({self.host})"

    def tolist(self):
        return self.host.tolist()

    def untyped_storage(self):
        return self.host.untyped_storage()

    def __reduce_ex__(self, protocol):
        return self.host.__reduce_ex__(protocol)

    @classmethod
    def __torch_dispatch__(cls, operator, _, args=(), kwargs=None):
        return _run(operator, *args, **kwargs or {})


def _run(operator, *args, **kwargs):
    _check(operator, args, kwargs)
    given = {}

    def unwrap(value):
        if isinstance(value, torch.Tensor):
            given[id(host := getattr(value, "host", value))] = value
            return host
        return CPU if isinstance(value, torch.device) else value

    def wrap(value):
        if not isinstance(value, torch.Tensor):
            return value
        return given[id(value)] if id(value) in given else OnGpu(value)

    host_args, host_kwargs = tree_map(unwrap, (args, kwargs))
    result = operator(*host_args, **host_kwargs)
    return result if kwargs.get("device") == CPU else tree_map(wrap, result)


def _check(operator, args, kwargs):
    if operator.overloadpacket is aten.copy_:
        return
    if operator.overloadpacket in INDEXING and isinstance(args[0], OnGpu):
        args = args[2:]
    for value in tree_leaves((args, kwargs)):
        if isinstance(value, torch.Generator) and value.device != GPU:
            raise MisplacedTensor(f"{operator} got a generator of the CPU")
        if isinstance(value, torch.Tensor) and not isinstance(value, OnGpu) and value.dim():
            raise MisplacedTensor(f"{operator} got a CPU tensor of shape {tuple(value.shape)}")


# Torch makes a tensor on a device with these, and does not ask `OnGpu`.
_kernels = torch.library.Library("aten", "IMPL")
for _operator in aten.empty.memory_format, aten.empty_strided.default:
    _kernels.impl(_operator, partial(_run, _operator), "PrivateUse1")
_kernels.impl(
    "_copy_from", lambda source, to, *_: _run(aten.copy_.default, to, source), "PrivateUse1"
)
