// Each operator of TOSA 1.0 once, as MLIR 24 spells them.
!b = tensor<2x3xi1>
!i = tensor<2x3xi32>
!f = tensor<2x3xf32>
!row = tensor<2x1xf32>
!cube = tensor<1x2x2xf32>
!image = tensor<1x5x5x1xi8>
!zp = tensor<1xi8>
!one = tensor<1xi32>
!scalar = tensor<1xf32>
!pair = !tosa.shape<2>
!quad = !tosa.shape<4>

tosa.variable @state = dense<[[1, 2, 3], [4, 5, -6]]> : !i

func.func @main(%b: !b, %i: !i, %f: !f, %cube: !cube, %image: !image, %go: tensor<i1>) -> (!i, !f) {
  %zero = tosa.const values(dense<0> : !zp) : () -> !zp
  %zp = tosa.const values(dense<-3> : !zp) : () -> !zp
  %shift = tosa.const values(dense<40> : !zp) : () -> !zp
  %nought = tosa.const values(dense<0.0> : !scalar) : () -> !scalar
  %bias = tosa.const values(dense<123456> : !one) : () -> !one
  %none = tosa.const values(dense<0> : !one) : () -> !one
  %weight = tosa.const values(dense<[[[[1]], [[-7]], [[7]]]]> : tensor<1x3x1x1xi4>) : () -> tensor<1x3x1x1xi4>
  %weight_zp = tosa.const values(dense<0> : tensor<1xi4>) : () -> tensor<1xi4>
  %lut = tosa.const values(dense<9> : tensor<256xi8>) : () -> tensor<256xi8>
  %at = tosa.const values(dense<[[1, 0]]> : tensor<1x2xi32>) : () -> tensor<1x2xi32>
  %wide = tosa.const values(dense<[-140737488355328, 5]> : tensor<2xi48>) : () -> tensor<2xi48>
  %s01 = tosa.const_shape values(dense<[0, 1]> : tensor<2xindex>) : () -> !pair
  %s12 = tosa.const_shape values(dense<[1, 2]> : tensor<2xindex>) : () -> !pair
  %s4 = tosa.const_shape values(dense<[2, 1, 2, 1]> : tensor<4xindex>) : () -> !quad
  %s5 = tosa.const_shape values(dense<[1, 1, 5, 5, 1]> : tensor<5xindex>) : () -> !tosa.shape<5>

  %volume = tosa.reshape %image, %s5 : (!image, !tosa.shape<5>) -> tensor<1x1x5x5x1xi8>
  tosa.argmax %f axis(1) nan_mode<IGNORE> : (!f) -> tensor<2xi32>
  tosa.avg_pool2d %image, %zp, %zero kernel([2, 3]) stride([1, 2]) pad([1, 0, 0, 0]) acc_type(i32) : (!image, !zp, !zp) -> tensor<1x5x2x1xi8>
  tosa.max_pool2d %image kernel([2, 3]) stride([1, 2]) pad([1, 0, 0, 0]) nan_mode<IGNORE> : (!image) -> tensor<1x5x2x1xi8>
  tosa.conv2d %image, %weight, %bias, %zp, %weight_zp pad([1, 0, 2, 0]) stride([1, 2]) dilation([2, 1]) acc_type(i32) local_bound(true) : (!image, tensor<1x3x1x1xi4>, !one, !zp, tensor<1xi4>) -> tensor<1x2x4x1xi32>
  tosa.depthwise_conv2d %image, %weight, %bias, %zp, %weight_zp pad([1, 0, 2, 0]) stride([1, 2]) dilation([2, 1]) acc_type(i32) local_bound(true) : (!image, tensor<1x3x1x1xi4>, !one, !zp, tensor<1xi4>) -> tensor<1x6x3x1xi32>
  tosa.conv3d %volume, %volume, %bias, %zp, %zero pad([0, 1, 2, 0, 0, 0]) stride([1, 2, 1]) dilation([2, 1, 1]) acc_type(i32) local_bound(true) : (tensor<1x1x5x5x1xi8>, tensor<1x1x5x5x1xi8>, !one, !zp, !zp) -> tensor<1x2x2x1x1xi32>
  tosa.transpose_conv2d %image, %image, %bias, %zp, %zero out_pad([-1, 0, 2, 1]) stride([1, 2]) acc_type(i32) local_bound(true) : (!image, !image, !one, !zp, !zp) -> tensor<1x8x16x1xi32>
  tosa.fft2d %cube, %cube inverse(true) local_bound(true) : (!cube, !cube) -> (!cube, !cube)
  tosa.rfft2d %cube local_bound(true) : (!cube) -> (!cube, !cube)
  tosa.matmul %cube, %cube, %nought, %nought : (!cube, !cube, !scalar, !scalar) -> !cube
  %clamped = tosa.clamp %f min_val(-1.0e-40 : f32) max_val(0x7F800000 : f32) nan_mode<IGNORE> : (!f) -> !f
  tosa.erf %f : (!f) -> !f
  tosa.sigmoid %f : (!f) -> !f
  tosa.tanh %f : (!f) -> !f
  tosa.abs %f : (!f) -> !f
  tosa.ceil %f : (!f) -> !f
  tosa.cos %f : (!f) -> !f
  tosa.exp %f : (!f) -> !f
  tosa.floor %f : (!f) -> !f
  tosa.log %f : (!f) -> !f
  tosa.reciprocal %f : (!f) -> !f
  tosa.rsqrt %f : (!f) -> !f
  tosa.sin %f : (!f) -> !f
  tosa.bitwise_not %i : (!i) -> !i
  tosa.clz %i : (!i) -> !i
  tosa.add %i, %i : (!i, !i) -> !i
  tosa.bitwise_and %i, %i : (!i, !i) -> !i
  tosa.bitwise_or %i, %i : (!i, !i) -> !i
  tosa.bitwise_xor %i, %i : (!i, !i) -> !i
  tosa.intdiv %i, %i : (!i, !i) -> !i
  tosa.logical_left_shift %i, %i : (!i, !i) -> !i
  tosa.logical_right_shift %i, %i : (!i, !i) -> !i
  tosa.sub %i, %i : (!i, !i) -> !i
  tosa.arithmetic_right_shift %i, %i round(true) : (!i, !i) -> !i
  tosa.logical_and %b, %b : (!b, !b) -> !b
  tosa.logical_or %b, %b : (!b, !b) -> !b
  tosa.logical_xor %b, %b : (!b, !b) -> !b
  tosa.logical_not %b : (!b) -> !b
  tosa.maximum %f, %clamped nan_mode<IGNORE> : (!f, !f) -> !f
  tosa.minimum %f, %clamped nan_mode<IGNORE> : (!f, !f) -> !f
  tosa.pow %f, %clamped : (!f, !f) -> !f
  tosa.equal %f, %clamped : (!f, !f) -> !b
  tosa.greater %f, %clamped : (!f, !f) -> !b
  tosa.greater_equal %f, %clamped : (!f, !f) -> !b
  tosa.reduce_all %b axis(1) : (!b) -> tensor<2x1xi1>
  tosa.reduce_any %b axis(1) : (!b) -> tensor<2x1xi1>
  tosa.reduce_max %f axis(1) nan_mode<IGNORE> : (!f) -> !row
  tosa.reduce_min %f axis(1) nan_mode<IGNORE> : (!f) -> !row
  tosa.reduce_product %f axis(1) : (!f) -> !row
  tosa.reduce_sum %f axis(1) : (!f) -> !row
  tosa.mul %i, %i, %shift : (!i, !i, !zp) -> !i
  tosa.table %image, %lut : (!image, tensor<256xi8>) -> !image
  tosa.negate %image, %zp, %zero : (!image, !zp, !zp) -> !image
  tosa.select %b, %f, %clamped : (!b, !f, !f) -> !f
  tosa.concat %f, %clamped, %f axis(1) : (!f, !f, !f) -> tensor<2x9xf32>
  tosa.pad %f, %s4, %nought : (!f, !quad, !scalar) -> tensor<5x6xf32>
  tosa.reverse %f axis(1) : (!f) -> !f
  tosa.slice %f, %s01, %s12 : (!f, !pair, !pair) -> tensor<1x2xf32>
  tosa.tile %f, %s12 : (!f, !pair) -> tensor<2x6xf32>
  tosa.transpose %cube perms([2, 0, 1]) : (!cube) -> tensor<2x1x2xf32>
  tosa.gather %cube, %at : (!cube, tensor<1x2xi32>) -> !cube
  tosa.scatter %cube, %at, %cube : (!cube, tensor<1x2xi32>, !cube) -> !cube
  tosa.resize %image, %s4, %s01, %s01 mode<NEAREST_NEIGHBOR> : (!image, !quad, !pair, !pair) -> tensor<1x9x9x1xi8>
  tosa.cast %f : (!f) -> tensor<2x3xf8E4M3FN>
  tosa.rescale %i, %bias, %shift, %none, %zp scale32(true) rounding_mode<DOUBLE_ROUND> per_channel(false) input_unsigned(false) output_unsigned(false) : (!i, !one, !zp, !one, !zp) -> tensor<2x3xi8>
  tosa.identity %wide : (tensor<2xi48>) -> tensor<2xi48>
  tosa.custom %f operator_name("op") domain_name("com.example") implementation_attrs("{\"a\": 1}") : (!f) -> !f
  %old = tosa.variable_read @state : !i
  tosa.variable_write @state, %i : !i
  %chosen = tosa.cond_if %go (%x = %i, %y = %old) : tensor<i1> (!i, !i) -> !i {
  ^bb0(%x: !i, %y: !i):
    tosa.yield %x : !i
  } else {
  ^bb0(%x: !i, %y: !i):
    %difference = tosa.sub %x, %y : (!i, !i) -> !i
    tosa.yield %difference : !i
  }
  %last:2 = tosa.while_loop (%x = %chosen, %more = %go) : (!i, tensor<i1>) -> (!i, tensor<i1>) {
    tosa.yield %more : tensor<i1>
  } do {
  ^bb0(%x: !i, %more: tensor<i1>):
    %done = tosa.logical_not %more : (tensor<i1>) -> tensor<i1>
    tosa.yield %x, %done : !i, tensor<i1>
  }
  return %last#0, %clamped : !i, !f
}
