"""Graphs at the edges of the NPU's reach, in the text that tosa/testing/parser.h reads."""


def convolution(shape, weights, attributes="", op="conv2d"):
    outputs = weights[0] if op == "conv2d" else weights[2]
    return f"""graph(%x: int8{shape}) {{
        %c = {op}(%x, int8{weights}{{random 1}}, int32[{outputs}]{{random 2 -99 99}}, 5, -3)
            {attributes}
        return %c }}"""


AWKWARD_NETWORKS = {
    "written_out_padding_in_a_cascade": """graph(%x: int8[1,323,3,2]) {
        %a = depthwise_conv2d(%x, int8[1,1,2,1]{1,1}, int32[2]{-28,35}, 0, 0)
        %b: int8 = rescale(%a, 1414305562, 32, 0, 0) scale32=true
        %c = depthwise_conv2d(%b, int8[4,2,2,1]{random 1}, int32[2]{9,4}, 0, 0)
            pad=[6,6,0,7] stride=[8,8] dilation=[2,1]
        return %c }""",
    "uint16_per_channel": """graph(%x: int16[5,3]) {
        %a: int8 = rescale(%x, int16[3]{20000,17000,30000}, int8[3]{24,24,25}, 0, -100)
            per_channel=true input_unsigned=true
        %b: int16 = rescale(%x, int16[3]{20000,17000,30000}, int8[3]{15,15,15}, -32768, 0)
            per_channel=true input_unsigned=true
        return %a, %b }""",
}

# With an axis or a window past what the registers can say.
VAST_NETWORKS = {
    "inputs": convolution([1, 1, 2, 70000], [3, 1, 1, 70000]),
    "outputs": convolution([1, 1, 2, 2], [66000, 1, 1, 2]),
    "channels": convolution([1, 2, 2, 66000], [2, 1, 66000, 1], op="depthwise_conv2d"),
    "batch": convolution([70000, 1, 1, 2], [3, 1, 1, 2]),
    "rows": convolution([1, 66001, 1, 1], [2, 3, 1, 1], "pad=[1,1,0,0] stride=[2,1]"),
    "columns": convolution([1, 2, 66000, 1], [2, 2, 3, 1], "pad=[0,0,1,1]"),
    "taps": convolution([1, 1, 5000, 2], [2, 1, 4500, 2], "pad=[0,0,200,0] stride=[1,100]"),
    "dilation": convolution([1, 1, 3000, 3], [4, 1, 3, 3], "dilation=[1,1001]"),
    "matmul": """graph(%x: int8[2,3,70000], %y: int8[2,70000,2]) {
        %a = matmul(%x, %y, 3, -4)  return %a }""",
    "shifts": """graph(%x: int16[66000]) {
        %a: int8 = rescale(%x, int16[66000]{random 1 9999 32767}, int8[66000]{random 2 23 24}, 0, 0)
            per_channel=true
        return %a }""",
    "broadcast": "graph(%x: int16[70000,1], %y: int16[1,3]) { %a = mul(%x, %y, 0)  return %a }",
    "reductions": """graph(%x: int8[2,70001]) {
        %w: int32 = cast(%x)  %a = reduce_sum(%w) axis=1  %b = reduce_sum(%w) axis=0
        %c = reduce_max(%x) axis=1  %d = reduce_min(%x) axis=0  return %a, %b, %c, %d }""",
    "pools": """graph(%x: int8[1,300,270,2]) {
        %a = avg_pool2d(%x, 3, -7) kernel=[300,270]  %b = max_pool2d(%x) kernel=[299,270]
        return %a, %b }""",
    "movement": """graph(%x: int32[2,3]) {
        %a = pad(%x, [0,1,70000,2], 123456789)  %b = tile(%x, [2,23335])
        %c = concat(%a, %b) axis=0  %d = reverse(%c) axis=1  %e = transpose(%d) perms=[1,0]
        return %e }""",
}
