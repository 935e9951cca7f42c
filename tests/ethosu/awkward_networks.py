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
    "doubling_that_starts_late_in_a_cascade": """graph(%x: int8[1,5,9,16]) {
        %r = resize(%x, [4,2,4,2], [-1,-1], [1,1]) mode=nearest
        %p = pad(%r, [0,0,40,0,0,0,0,0], 3)  %y = max_pool2d(%p) kernel=[3,3] pad=[1,1,1,1]
        return %y }""",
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
    "int8_table_before_a_128th": """graph(%x: int8[5,7]) {
        %t = table(%x, int8[256]{random 1})
        %y: int16 = rescale(%t, 1073741824, 37, 3, 0) scale32=true  return %y }""",
    "products_that_wrap": """graph(%x: int32[5,7], %y: int32[5,7]) {
        %a = mul(%x, %y, 0)  %b = mul(%x, %y, 32)  %c = mul(%x, %y, 63)
        %d = mul(%x, int32[1,1]{-77777}, 0)
        %e: int8 = rescale(%d, 1073741824, 54, 0, 0) scale32=true  return %a, %b, %c, %d, %e }""",
    "negations": """graph(%x: int8[9,31], %h: int16[9,31]) {
        %a = negate(%x, -128, 127)  %b = negate(%x, 127, -128)  %c = negate(%h, 0, 0)
        %d: int32 = mul(%h, %h, 0)  %e: int32 = mul(%x, %x, 0)  %f: int16 = cast(%x)
        %g: int8 = cast(%h)  return %a, %b, %c, %d, %e, %f, %g }""",
    "extreme_scales": """graph(%x: int32[9,3], %h: int16[9,3], %n: int8[9,3]) {
        %a: int8 = rescale(%x, 2147483647, 62, 0, -128) scale32=true rounding_mode=double
        %b: int32 = rescale(%x, 2147483647, 32, 0, 0) scale32=true rounding_mode=double
        %c: int16 = rescale(%x, 0, 32, 0, 0) scale32=true
        %d: int32 = rescale(%h, int16[1]{32767}, 2, 0, 0)
        %e: int16 = rescale(%n, int16[3]{0,1,32767}, int8[3]{2,62,2}, -128, 0) per_channel=true
        %f: int32 = rescale(%x, int32[3]{0,1,2147483647}, int8[3]{32,62,33}, 0, 0) per_channel=true
            scale32=true rounding_mode=double
        %g: int8 = rescale(%h, int16[1]{32767}, 2, 0, 127)
        %i: int16 = rescale(%h, int32[3]{5,1073741825,2147483647}, int8[3]{16,31,33}, 0, 0)
            per_channel=true scale32=true rounding_mode=double
        return %a, %b, %c, %d, %e, %f, %g, %i }""",
    "extreme_operand_scales": """graph(%x: int16[9,31], %y: int16[9,31]) {
        %p: int32 = rescale(%x, int16[1]{32767}, 2, 0, 0)
        %q: int32 = rescale(%y, 2147483647, 16, 0, 0) scale32=true  %s = sub(%p, %q)
        %z: int16 = rescale(%s, 2147483647, 46, 0, 0) scale32=true rounding_mode=double
        %o: int32 = rescale(%y, 0, 16, 0, 0) scale32=true  %t = add(%p, %o)
        %u: int32 = rescale(%y, 2147483647, 62, 0, 0) scale32=true rounding_mode=double
        %v = maximum(%u, %p)  %m: int32 = mul(%x, %y, 0)
        %w: int32 = rescale(%m, 2147483647, 33, 0, 0) scale32=true rounding_mode=double
        return %z, %t, %v, %w }""",
    "unsigned": """graph(%x: int8[1,9,9,3], %h: int16[1,9,9,3]) {
        %a: int8 = rescale(%x, 1073741824, 30, -1, -128) scale32=true input_unsigned=true
        %b: int8 = rescale(%x, 1518500249, 30, 127, -1) scale32=true output_unsigned=true
        %c: int16 = rescale(%x, int16[3]{32767,1,20000}, int8[3]{6,2,7}, -128, -32768)
            output_unsigned=true per_channel=true
        %d = clamp(%c) min_val=-100 max_val=20000
        %e: int8 = rescale(%x, int16[3]{32767,1,20000}, int8[3]{15,2,14}, -56, 3)
            input_unsigned=true per_channel=true
        %f: int16 = rescale(%h, int16[1]{16384}, 14, 0, 0) output_unsigned=true
        %g: int16 = rescale(%h, int16[1]{16384}, 14, -32768, 0) input_unsigned=true
        %i: int32 = table(%g, int16[513]{random 4 -16000 16000})
        %j: int16 = rescale(%x, int16[1]{16384}, 7, -128, 0) input_unsigned=true
        %k: int32 = mul(%j, %h, 0)  return %a, %b, %d, %e, %f, %i, %k }""",
    "pools_with_the_most_padding": """graph(%h: int16[2,11,9,3], %x: int8[1,12,12,2]) {
        %a = avg_pool2d(%h, 0, 0) kernel=[8,7] pad=[7,7,6,6]
        %b = avg_pool2d(%x, 127, -128) kernel=[2,2] stride=[4,4] pad=[1,1,1,1]
        %c = avg_pool2d(%x, -128, 127) kernel=[1,1]
        %d = avg_pool2d(%h, 0, 0) kernel=[9,9] pad=[1,1,8,8]
        %e: int32 = table(%d, int16[513]{random 4 -16000 16000})
        %f = max_pool2d(%h) kernel=[3,3] pad=[2,2,2,2]
        %g: int32 = table(%f, int16[513]{random 4 -16000 16000})
        %i = avg_pool2d(%h, 0, 0) kernel=[2,2]
        %j: int32 = table(%i, int16[513]{random 4 -16000 16000})
        %k = max_pool2d(%h) kernel=[2,300] pad=[0,0,299,0]
        %l: int32 = table(%k, int16[513]{random 4 -16000 16000})
        return %a, %b, %c, %e, %g, %j, %l }""",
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
    "scalars": """graph(%x: int32[], %y: int8[], %p: bool[], %v: int8[9]) {
        %a = mul(%x, %x, 0)  %b: int16 = rescale(%y, 1518500249, 28, 3, 0) scale32=true
        %c = select(%p, %y, int8[]{4})  %d: int32 = argmax(%v) axis=0  %e = greater(%d, %x)
        %f: int8 = cast(%x)  %g = clz(%x)  %h = table(%y, int8[256]{random 1})
        %i: int32 = table(%b, int16[513]{random 4 -16000 16000})
        return %a, %b, %c, %d, %e, %f, %g, %h, %i }""",
    "comparisons_with_constants": """graph(%x: int8[16,16], %h: int16[16,16]) {
        %p: int32 = rescale(%x, 1518500249, 20, 3, 0) scale32=true
        %a = greater(%p, int32[1,16]{random 1 -100000 100000})  %b = equal(%p, int32[1,1]{0})
        %q: int32 = rescale(%h, 1518500249, 33, 0, 0) scale32=true rounding_mode=double
        %c = greater_equal(int32[1,1]{-2147483648}, %q)  %d = greater(int32[1,1]{2147483647}, %q)
        %e = minimum(%q, int32[1,1]{1001})  %f = maximum(int32[1,1]{-70000}, %q)  %g = equal(%q, %p)
        %i = sub(int32[1,1]{100000}, %q)  return %a, %b, %c, %d, %e, %f, %g, %i }""",
    "extreme_shifts": """graph(%x: int32[31,1], %h: int16[31,1], %n: int8[31,1]) {
        %k = int32[1,4]{0,1,30,31}  %j = int16[1,4]{0,1,14,15}  %i = int8[1,4]{0,1,6,7}
        %a = arithmetic_right_shift(%x, %k) round=true  %b = arithmetic_right_shift(%x, %k)
        %c = logical_right_shift(%x, %k)  %d = logical_left_shift(%x, %k)
        %e = arithmetic_right_shift(%h, %j) round=true  %f = arithmetic_right_shift(%h, %j)
        %g = logical_right_shift(%h, %j)  %l = logical_left_shift(%h, %j)
        %m = arithmetic_right_shift(%n, %i) round=true  %o = arithmetic_right_shift(%n, %i)
        %p = logical_right_shift(%n, %i)  %q = logical_left_shift(%n, %i)
        %r = intdiv(%x, int32[1,5]{1,-2,2147483647,-2147483648,7})
        return %a, %b, %c, %d, %e, %f, %g, %l, %m, %o, %p, %q, %r }""",
    "constant_first_operands": """graph(%w: int32[5,7], %h: int16[5,7]) {
        %k = bitwise_and(%w, int32[1,1]{31})  %j = bitwise_and(%h, int16[1,1]{15})
        %a = logical_right_shift(int32[1,1]{-5}, %k)  %b = logical_right_shift(int16[1,1]{-5}, %j)
        %c = arithmetic_right_shift(int16[1,1]{-32768}, %j) round=true
        %d = logical_left_shift(int16[1,1]{-3}, %j)  %o = bitwise_or(%w, int32[1,1]{1})
        %z = bitwise_and(%o, int32[1,1]{-3})  %e = intdiv(int32[1,1]{-2147483648}, %z)
        %f = logical_right_shift(%h, int16[1,1]{3})  %g = bitwise_xor(%h, int16[1,1]{-32768})
        return %a, %b, %c, %d, %e, %f, %g }""",
    "broadcast_bools": """graph(%p: bool[4,1], %q: bool[1,5], %r: bool[4,5], %n: int8[1,1],
            %s: bool[1,1]) {
        %a = select(%p, %q, %r)  %b = select(%p, int32[1,5]{0}, int32[1,1]{-2147483648})
        %c = select(%q, int16[1,1]{7}, int16[4,1]{0})
        %d = select(bool[4,1]{1,0,0,1}, %n, int8[1,5]{random 1})  %e = select(%s, bool[1,1]{1}, %r)
        %f = concat(%p, %r, bool[4,1]{1,0,1,0}) axis=1  %g = tile(%q, [3,7])
        %h = transpose(%r) perms=[1,0]  %i = reverse(%r) axis=1  %j: int16 = cast(%h)
        %k = slice(%r, [1,1], [2,2])  %l = logical_and(%s, %s)  %m = select(%s, %n, %n)
        return %a, %b, %c, %d, %e, %f, %g, %h, %i, %j, %k, %l, %m, %s, %s }""",
    "constant_and_shared_indices": """graph(%x: int32[3,1,1], %n: int8[2,5,3], %w: int32[2,9],
            %u: int8[2,5,3], %v: int32[3,1,1]) {
        %a = gather(%x, int32[3,4]{0})  %i = bitwise_and(%w, int32[1,1]{3})
        %b = gather(int8[2,4,3]{random 1}, %i)
        %s = scatter(%n, int32[2,5]{4,3,2,1,0,0,1,2,3,4}, %n)
        %c = scatter(int8[2,7,3]{0}, int32[2,5]{6,3,2,1,0,0,1,5,3,4}, %u)
        %d = scatter(%x, int32[3,1]{0}, %v)  %r = reverse(%i) axis=1  %j = slice(%r, [0,1], [2,1])
        %e = gather(%s, %j)  %k = slice(%u, [0,2,0], [2,1,3])  %f = scatter(%s, %j, %k)
        %g = concat(%f, %b, %s) axis=1  %t = transpose(%c) perms=[0,2,1]
        return %a, %d, %e, %g, %t, %n }""",
    "stored_partial_sums": """graph(%x: int16[1,70,2,1]) {
        %s: int48 = conv2d(%x, int8[2,70,1,1]{random 1}, 77, 0, 0)
        %a: int16 = rescale(%s, int16[1]{23456}, 27, 0, 0)
        %b: int8 = rescale(%s, int16[1]{23456}, 35, 0, 0)  return %a, %b }""",
    "extreme_resizes": """graph(%x: int8[2,1,1,3], %y: int8[1,40,33,2], %h: int16[1,3,3,17]) {
        %a: int32 = resize(%x, [2048,1024,3,1], [-2048,-3], [1024,2]) mode=bilinear
        %b = resize(%y, [1,15,2,31], [15,31], [-9,-2]) mode=nearest
        %c: int32 = resize(%y, [1,15,2,31], [15,31], [-9,-2]) mode=bilinear
        %d: int48 = resize(%h, [2048,512,2048,512], [0,0], [0,0]) mode=bilinear
        %e: int16 = rescale(%d, int16[1]{16384}, 36, 0, 0)
        %f: int32 = table(%e, int16[513]{random 4 -16000 16000})
        %g: int32 = resize(%y, [4,2,4,2], [-1,-1], [1,1]) mode=bilinear
        %i: int8 = rescale(%g, 1073741824, 34, 0, -7) scale32=true
        %j = table(%i, int8[256]{random 1})
        %k: int32 = resize(%y, [3,1,1,1], [0,0], [0,0]) mode=bilinear
        %l: int32 = rescale(%k, int16[1]{1}, 47, 0, 0)
        %m = resize(%h, [2,1,2,1], [-2,-1], [1,1]) mode=nearest
        %n: int48 = resize(%h, [2,1,2,1], [-2,-1], [1,1]) mode=bilinear
        %o: int32 = rescale(%n, int16[1]{4}, 2, 0, 0)  return %a, %b, %c, %f, %j, %l, %m, %o }""",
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
