"""Runs a network on ncnn, in `.toolchain/peers`, and prints a report in JSON."""

import argparse
import ctypes
import json
import statistics
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import ncnn
import numpy as np

_OPTION_BYTES = 120


def _set_cooperative_matrix(options: Any, enabled: bool) -> None:
    """Python has no binding for this option. It is the byte before one that does have one."""
    # pybind11 keeps the pointer to the C++ object straight after Python's object header.
    address = ctypes.c_void_p.from_address(id(options) + object.__basicsize__).value
    assert address
    memory = (ctypes.c_ubyte * _OPTION_BYTES).from_address(address)
    before = list(memory)
    options.use_winograd23_convolution ^= True
    (neighbour,) = (index for index, byte in enumerate(memory) if byte != before[index])
    options.use_winograd23_convolution ^= True
    memory[neighbour - 1] = enabled


def _open(device: int, switches: dict[str, bool]) -> Any:
    net = ncnn.Net()
    net.opt.use_vulkan_compute = True
    net.set_vulkan_device(device)
    for name, value in switches.items():
        if name == "use_cooperative_matrix":
            _set_cooperative_matrix(net.opt, value)
        else:
            setattr(net.opt, name, value)
    return net


def _load(net: Any, stem: Path) -> None:
    if net.load_param(f"{stem}.param") or net.load_model(f"{stem}.bin"):
        sys.exit("ncnn cannot load the network")


def _infer(net: Any, inputs: dict[str, Any], outputs: list[str]) -> list[Any]:
    results = [ncnn.Mat() for _ in outputs]
    with net.create_extractor() as extractor:
        for name, values in inputs.items():
            extractor.input(name, values)
        for name, result in zip(outputs, results, strict=True):
            if extractor.extract(name, result):
                sys.exit(f"ncnn cannot compute {name}")
    return results


def _time(run: Callable[[], object], iterations: int) -> tuple[list[float], float]:
    """The time of each run, and the mean CPU time."""
    times_ms = []
    cpu_start = time.process_time()
    for _ in range(iterations):
        start = time.perf_counter()
        run()
        times_ms.append((time.perf_counter() - start) * 1e3)
    return times_ms, (time.process_time() - cpu_start) * 1e3 / iterations


def _transfer_ms(net: Any, blobs: list[Any]) -> float:
    """ncnn's span includes moving its inputs and outputs. Each is half of a round trip."""
    net.load_param_mem("7767517\n2 2\nInput in 0 1 x\nNoop out 1 1 x y\n")
    net.load_model(ncnn.DataReaderFromEmpty())
    trips = (_time(partial(_infer, net, {"x": blob}, ["y"]), 3)[0] for blob in blobs)
    return sum(map(min, trips)) / 2


def _calibrate(stem: Path, inputs: dict[str, Any]) -> dict[str, float]:
    net = ncnn.Net()
    net.opt.lightmode = net.opt.use_fp16_storage = net.opt.use_bf16_storage = False
    _load(net, stem)
    names = [blob.name for blob in net.blobs()]
    blobs = _infer(net, inputs, names)
    return {n: float(np.abs(np.array(blob)).max()) for n, blob in zip(names, blobs, strict=True)}


def _bench(args: argparse.Namespace, inputs: dict[str, Any]) -> dict[str, float]:
    names = [ncnn.get_gpu_info(index).device_name() for index in range(ncnn.get_gpu_count())]
    if args.device not in names:
        sys.exit(f"ncnn does not find the device '{args.device}' among {names}")
    device = names.index(args.device)
    with _open(device, args.switches) as net:
        _load(net, args.stem)
        on_host = {layer.type for layer in net.layers() if not layer.support_vulkan}
        if not net.opt.use_vulkan_compute or on_host:
            sys.exit(f"ncnn would run {', '.join(sorted(on_host)) or 'everything'} on the CPU")
        outputs = _infer(net, inputs, args.output)
        times_ms, cpu_ms = _time(lambda: _infer(net, inputs, args.output), args.iterations)
    for index, output in enumerate(outputs):
        np.save(args.output_dir / f"output_{index}.npy", np.array(output))
    with _open(device, args.switches) as net:
        transfer_ms = _transfer_ms(net, [*inputs.values(), *outputs])
    span_ms = statistics.median(times_ms)
    # For a tiny network, the estimate is mostly the cost of submitting, and can exceed the span.
    transfer_ms = min(transfer_ms, span_ms / 2)
    return {"median_ms": span_ms - transfer_ms, "cpu_ms": cpu_ms, "transfer_ms": transfer_ms}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("stem", type=Path, help="of the .param and .bin files")
    parser.add_argument("inputs", type=Path, help="an .npz file, by blob")
    parser.add_argument("--calibrate", action="store_true", help="report each blob's magnitude")
    parser.add_argument("--device")
    parser.add_argument("--switches", type=json.loads, default={})
    parser.add_argument("--iterations", type=int)
    parser.add_argument("--output", action="append")
    parser.add_argument("--output-dir", type=Path)
    args = parser.parse_args()
    arrays = dict(np.load(args.inputs))
    inputs = {name: ncnn.Mat(values).clone() for name, values in arrays.items()}
    print(json.dumps(_calibrate(args.stem, inputs) if args.calibrate else _bench(args, inputs)))


if __name__ == "__main__":
    main()
