"""Writes small LiteRT models, with inputs and LiteRT's own results, into a folder for each.

It runs in .toolchain/litert: python litert_models.py FOLDER
"""

import sys
from pathlib import Path

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as schema
from ai_edge_litert.interpreter import Interpreter, OpResolverType

SAME, VALID = schema.Padding.SAME, schema.Padding.VALID
RELU6 = schema.ActivationFunctionType.RELU6
WEIGHT_SCALE = 1 / 1024


def filled(table, **fields):
    for name, value in fields.items():
        assert hasattr(table, name), name
        setattr(table, name, value)
    return table


class Model:
    """A tensor is its index. Activations have one type, and one scale unless they say otherwise."""

    def __init__(self, dtype, scale=None, zero_point=0, batch=1):
        self.batch = batch
        self.dtype, self.scale, self.zero_point = np.dtype(dtype), scale, zero_point
        self.random = np.random.default_rng(1)
        self.graph = filled(schema.SubGraphT(), name="main", tensors=[], operators=[], inputs=[])
        self.file = filled(schema.ModelT(), version=3, operatorCodes=[], subgraphs=[self.graph])
        self.file.buffers = [schema.BufferT()]

    def tensor(self, name, shape, dtype, scales, zero_point=0, axis=0):
        tensor = filled(schema.TensorT(), name=name, shape=list(shape))
        tensor.type = getattr(schema.TensorType, np.dtype(dtype).name.upper())
        if scales is not None:
            scales = list(np.atleast_1d(scales))
            tensor.quantization = filled(
                schema.QuantizationParametersT(),
                scale=scales,
                zeroPoint=[zero_point] * len(scales),
                quantizedDimension=axis,
            )
        self.graph.tensors.append(tensor)
        return len(self.graph.tensors) - 1

    def activation(self, name, shape, dtype=None, scale=None, zero_point=0):
        if dtype is None and scale is None:
            scale, zero_point = self.scale, self.zero_point
        index = self.tensor(name, shape, dtype or self.dtype, scale, zero_point)
        self.graph.tensors[index].shapeSignature = [self.batch, *shape[1:]]
        return index

    def input(self, name, shape, **kind):
        self.graph.inputs.append(self.activation(name, shape, **kind))
        return self.graph.inputs[-1]

    def constant(self, array, scales=None, zero_point=0, axis=0):
        name = f"constant_{len(self.file.buffers)}"
        index = self.tensor(name, array.shape, array.dtype, scales, zero_point, axis)
        self.graph.tensors[index].buffer = len(self.file.buffers)
        self.file.buffers.append(filled(schema.BufferT(), data=array.flatten().view(np.uint8)))
        return index

    def integers(self, *values):
        return self.constant(np.array(values, np.int32))

    def weights_and_bias(self, shape, axis=0, per_channel=True):
        channels = shape[axis]
        weights = self.random.integers(-127, 128, shape)
        bias = self.random.integers(-2000, 2000, channels)
        if self.scale is None:
            return [self.constant(np.float32(array * WEIGHT_SCALE)) for array in (weights, bias)]
        if self.dtype == np.uint8:
            return [
                self.constant(np.uint8(weights + 128), WEIGHT_SCALE, 128),
                self.constant(np.int32(bias), WEIGHT_SCALE * self.scale),
            ]
        scales = WEIGHT_SCALE * self.random.uniform(0.5, 2, channels if per_channel else 1)
        bias = bias.astype(np.int64 if self.dtype == np.int16 else np.int32)
        return [
            self.constant(np.int8(weights), scales, axis=axis),
            self.constant(bias, scales * self.scale),
        ]

    def add(self, op, inputs, shape, options=None, kind=None, **fields):
        number = getattr(schema.BuiltinOperator, op)
        position = len(self.file.operatorCodes)
        code = {"builtinCode": number, "deprecatedBuiltinCode": min(number, 127)}
        self.file.operatorCodes.append(filled(schema.OperatorCodeT(), **code))
        output = self.activation(f"{op.lower()}/層{position}", shape, **(kind or {}))
        operator = filled(schema.OperatorT(), opcodeIndex=position, inputs=inputs, outputs=[output])
        if options:
            operator.builtinOptionsType = getattr(schema.BuiltinOptions, f"{options}Options")
            operator.builtinOptions = filled(getattr(schema, f"{options}OptionsT")(), **fields)
        self.graph.operators.append(operator)
        return output

    def finish(self, *outputs):
        self.graph.outputs = list(outputs)
        builder = flatbuffers.Builder()
        builder.Finish(self.file.Pack(builder), file_identifier=b"TFL3")
        return bytes(builder.Output())


def residual_block(m, x):
    """From 1x12x12x3 to 1x6x6x8."""
    operands = [x, *m.weights_and_bias((8, 3, 3, 3))]
    window = {"padding": SAME, "strideH": 2, "strideW": 2, "fusedActivationFunction": RELU6}
    x = m.add("CONV_2D", operands, (1, 6, 6, 8), "Conv2D", **window)
    operands = [x, *m.weights_and_bias((1, 3, 3, 8), axis=3)]
    window = {"padding": SAME, "strideH": 1, "strideW": 1, "depthMultiplier": 1}
    y = m.add("DEPTHWISE_CONV_2D", operands, (1, 6, 6, 8), "DepthwiseConv2D", **window)
    return m.add("ADD", [x, y], (1, 6, 6, 8), "Add")


def logits(m, x):
    """From 1x6x6x8 to 1x10."""
    window = {"padding": VALID, "strideH": 2, "strideW": 2, "filterHeight": 2, "filterWidth": 2}
    pools = [
        m.add(f"{k}_POOL_2D", [x], (1, 3, 3, 8), "Pool2D", **window) for k in ("MAX", "AVERAGE")
    ]
    x = m.add("CONCATENATION", pools, (1, 3, 3, 16), "Concatenation", axis=3)
    x = m.add("RESHAPE", [x, m.integers(-1, 144)], (1, 144))
    operands = [x, *m.weights_and_bias((10, 144), per_channel=False)]
    return m.add("FULLY_CONNECTED", operands, (1, 10), "FullyConnected")


def classifier(m):
    return m.finish(logits(m, residual_block(m, m.input("entrée", (1, 12, 12, 3)))))


def int8_with_tables():
    m = Model(np.int8, 1 / 32, -7)
    unit = {"scale": 1 / 256, "zero_point": -128}
    x = m.input("picture", (1, 12, 12, 3), dtype=np.uint8, scale=1 / 32, zero_point=121)
    x = residual_block(m, m.add("QUANTIZE", [x], (1, 12, 12, 3)))
    gate = m.add("LOGISTIC", [x], (1, 6, 6, 8), kind=unit)
    x = m.add("MUL", [x, gate], (1, 6, 6, 8), "Mul")
    padded = m.add("PAD", [x, m.integers([0, 0], [1, 0], [0, 1], [0, 0])], (1, 7, 7, 8))
    larger = m.add(
        "RESIZE_BILINEAR",
        [padded, m.integers(14, 14)],
        (1, 14, 14, 8),
        "ResizeBilinear",
    )
    scores = logits(m, x)
    odds = m.add("SOFTMAX", [scores], (1, 10), "Softmax", kind=unit, beta=1.0)
    axis = m.constant(np.array(1, np.int32))
    wide = {"kind": {"dtype": np.int64}, "outputType": schema.TensorType.INT64}
    return m.finish(odds, larger, m.add("ARG_MAX", [scores, axis], (1,), "ArgMax", **wide))


def save(folder, model):
    folder.mkdir(parents=True)
    (folder / "model.tflite").write_bytes(model)
    litert = Interpreter(
        model_content=model, experimental_op_resolver_type=OpResolverType.BUILTIN_REF
    )
    litert.allocate_tensors()
    random = np.random.default_rng(2)
    for i, port in enumerate(litert.get_input_details()):
        if port["dtype"] == np.float32:
            array = np.float32(random.uniform(-4, 4, port["shape"]))
        else:
            limits = np.iinfo(port["dtype"])
            array = random.integers(limits.min, limits.max, port["shape"], port["dtype"])
        litert.set_tensor(port["index"], array)
        np.save(folder / f"input_{i}.npy", array)
    litert.invoke()
    for i, port in enumerate(litert.get_output_details()):
        np.save(folder / f"output_{i}.npy", litert.get_tensor(port["index"]))


if __name__ == "__main__":
    root = Path(sys.argv[1])
    save(root / "int8", classifier(Model(np.int8, 1 / 32, -7)))
    save(root / "int8_any_batch", classifier(Model(np.int8, 1 / 32, -7, batch=-1)))
    save(root / "uint8", classifier(Model(np.uint8, 1 / 32, 121)))
    save(root / "int16", classifier(Model(np.int16, 1 / 8192)))
    save(root / "float32", classifier(Model(np.float32)))
    save(root / "int8_with_tables", int8_with_tables())
