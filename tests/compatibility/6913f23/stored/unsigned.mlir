func.func @main(%x: tensor<2xi8>) -> tensor<2xi16> {
  %one = "tosa.const"() <{values = dense<1073741824> : tensor<1xi32>}> : () -> tensor<1xi32>
  %shift = "tosa.const"() <{values = dense<30> : tensor<1xi8>}> : () -> tensor<1xi8>
  %zp8 = "tosa.const"() <{values = dense<0> : tensor<1xi8>}> : () -> tensor<1xi8>
  %zp16 = "tosa.const"() <{values = dense<0> : tensor<1xi16>}> : () -> tensor<1xi16>
  %wide = "tosa.rescale"(%x, %one, %shift, %zp8, %zp16) <{scale32 = true, rounding_mode = "SINGLE_ROUND", per_channel = false, input_unsigned = true, output_unsigned = false}> : (tensor<2xi8>, tensor<1xi32>, tensor<1xi8>, tensor<1xi8>, tensor<1xi16>) -> tensor<2xi16>
  %y = "tosa.rescale"(%wide, %one, %shift, %zp16, %zp16) <{scale32 = true, rounding_mode = "SINGLE_ROUND", per_channel = false, input_unsigned = false, output_unsigned = true}> : (tensor<2xi16>, tensor<1xi32>, tensor<1xi8>, tensor<1xi16>, tensor<1xi16>) -> tensor<2xi16>
  return %y : tensor<2xi16>
}
