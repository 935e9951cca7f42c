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
    "sums_with_refitted_scales": """graph(%a: int8[256,1], %b: int8[1,256]) {
        %p: int32 = rescale(%a, 1073741824, 10, 3, 0) scale32=true
        %q: int32 = rescale(%b, 1610612736, 12, -8, 0) scale32=true
        %k: int32 = rescale(int8[1,16]{random 1}, 1600000001, 13, -8, 0) scale32=true
        %r: int32 = rescale(%a, 1073741824, 11, 3, 0) scale32=true
        %s = add(%p, %q)  %y: int8 = rescale(%s, 1518500249, 51, 0, 1) scale32=true
        %t = sub(%k, %r)  %z: int8 = rescale(%t, 1518500249, 50, 0, 1) scale32=true
        return %y, %z }""",
    "planes": """graph(%x: int8[2,3,17,19], %w: int16[300,5]) {
        %a = transpose(%x) perms=[0,2,3,1]  %b = transpose(%w) perms=[1,0]  return %a, %b }""",
    "reversed_and_transposed": """graph(%x: int32[3,4,5], %n: int8[3,4,5]) {
        %a = reverse(%x) axis=0  %b = reverse(%a) axis=2  %c = transpose(%b) perms=[2,0,1]
        %t = table(%n, int8[256]{random 1})  %p = pad(%t, [1,0,0,2,1,1], 9)
        %d = reverse(%p) axis=1  %e = transpose(%d) perms=[0,2,1]  return %c, %e }""",
    "table_after_a_reshape": """graph(%x: int16[1,5,4,6]) {
        %s: int48 = conv2d(%x, int8[3,1,1,6]{random 1}, 0, 0, 0)
        %c: int16 = rescale(%s, int16[1]{23456}, 23, 0, 0)  %r = reshape(%c, [6,10])
        %t: int32 = table(%r, int16[513]{random 4 -16000 16000})
        %y = concat(%t, int32[6,1]{7}) axis=1  return %y }""",
    "positions": """graph(%x: int8[3,300,4], %w: int16[5,9]) {
        %a: int32 = argmax(%x) axis=1  %b: int32 = argmax(%w) axis=1  return %a, %b }""",
    "int16_planes": """graph(%x: int16[2,4,3,3,40]) {
        %s: int48 = conv3d(%x, int8[3,3,3,3,40]{random 1}, 77, 0, 0)
            pad=[5,1,1,1,1,1] dilation=[2,1,1]
        %y: int16 = rescale(%s, int16[1]{23456}, 27, 0, 0)  return %y }""",
}

# Inputs take any value, so a mask makes indices and shifts of them.
U85_NETWORKS = {
    "bools": """graph(%p: bool[4,9], %x: int16[4,9], %w: int32[1,9], %n: int8[4,1]) {
        %a: bool = cast(%x)  %b = logical_xor(%a, %p)  %c = logical_not(%b)
        %g = greater(%w, int32[1,1]{5})  %d = logical_or(%c, %g)
        %e = logical_and(%d, bool[4,1]{1,0,1,1})  %f = pad(%e, [1,0,0,1], bool[1]{1})
        %any = reduce_any(%b) axis=0  %all = reduce_all(%d) axis=1  %i: int32 = cast(%f)
        %t: bool = cast(%n)  %s = select(%t, %x, int16[1,1]{-7})  %z = select(%p, int32[1,1]{0}, %w)
        return %p, %f, %any, %all, %i, %s, %z }""",
    "bits": """graph(%x: int8[5,7], %h: int16[5,7], %w: int32[5,7]) {
        %i = bitwise_and(%x, int8[1,1]{7})  %j = bitwise_and(%h, int16[1,1]{15})
        %k = bitwise_and(%w, int32[1,1]{31})  %r = reverse(%h) axis=0  %v = reverse(%w) axis=1
        %u = reverse(%x) axis=1  %a = logical_right_shift(%u, %i)  %b = logical_left_shift(%r, %j)
        %c = arithmetic_right_shift(%v, %k)  %d = arithmetic_right_shift(%r, %j) round=true
        %o = bitwise_or(%k, int32[1,1]{2})  %e = intdiv(%v, %o)  %f = bitwise_not(%r)
        return %a, %b, %c, %d, %e, %f }""",
    "indices": """graph(%x: int16[2,8,5], %w: int32[2,11], %u: int16[2,3,5]) {
        %i = bitwise_and(%w, int32[1,1]{7})  %s = scatter(%x, int32[2,3]{7,0,2,1,2,3}, %u)
        %p = slice(%s, [0,0,1], [2,8,3])  %g = gather(%p, %i)
        %y = pad(%g, [0,0,0,0,1,0], 4)  return %y }""",
    "weights_as_inputs": """graph(%x: int8[2,6,7,3], %w: int8[4,3,2,3], %d: int8[2,2,3,2],
                                  %h: int8[4]) {
        %b: int32 = cast(%h)
        %a: int32 = conv2d(%x, %w, %b, 5, -3) pad=[1,2,0,1] stride=[2,1] dilation=[1,2]
        %c: int32 = depthwise_conv2d(%x, %d, 9, 5, -3) pad=[1,0,0,1]
        %t: int32 = transpose_conv2d(%x, %w, %b, 0, 0) stride=[2,3]
        %y: int8 = rescale(%t, 1518500249, 39, 0, 0) scale32=true  return %a, %c, %y }""",
    "stored_int48": """graph(%x: int16[1,5,40], %w: int16[1,40,3], %p: int16[1,4,5,3]) {
        %m: int48 = matmul(%x, %w, 0, 0)  %a: int32 = rescale(%m, int16[1]{23456}, 22, 0, 0)
        %b: int16 = rescale(%m, int16[3]{20000,17000,30000}, int8[3]{33,33,34}, 0, 0)
            per_channel=true
        %r: int48 = resize(%p, [2047,615,1999,514], [-9,800], [0,0]) mode=bilinear
        %c: int16 = rescale(%r, int16[1]{23456}, 37, 0, 0)  return %a, %b, %c }""",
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
    "positions": """graph(%x: int16[2,70001], %y: int8[32768,2]) {
        %a: int32 = argmax(%x) axis=1  %b: int32 = argmax(%y) axis=0  %c: int32 = argmax(%x) axis=0
        return %a, %b, %c }""",
}

VAST_U85_NETWORKS = {
    "indices": """graph(%x: int8[1,70000,2], %w: int32[1,140000], %d: int8[1,3,70000]) {
        %i = bitwise_and(%w, int32[1,1]{65535})  %a = gather(%x, %i)
        %b = gather(%d, int32[1,2]{2,0})  return %a, %b }""",
    "matmul": """graph(%x: int8[1,70000,2], %y: int8[1,2,3]) {
        %a: int32 = matmul(%x, %y, 3, -4)  %t = transpose(%x) perms=[0,2,1]
        %u = transpose(%y) perms=[0,2,1]  %b: int32 = matmul(%u, %t, 1, 2)  return %a, %b }""",
    "resize": """graph(%x: int8[1,3,8000,2], %y: int8[1,16000,2,1]) {
        %a: int32 = resize(%x, [3,1,2048,1024], [0,-2048], [0,0]) mode=bilinear
        %b = resize(%y, [1,15,1,1], [9,0], [0,0]) mode=nearest  return %a, %b }""",
}
