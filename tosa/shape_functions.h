#pragma once

// The op table's shape functions. Each may assume that the operands' count, kinds, ranks, fixed
// lengths and element types match its row.

namespace tosac {

class Inference;

void infer_argmax(Inference& node);
void infer_broadcast(Inference& node);
void infer_clamp(Inference& node);
void infer_concat(Inference& node);
void infer_cond_if(Inference& node);
void infer_conv(Inference& node);
void infer_custom(Inference& node);
void infer_declaration(Inference& node);
void infer_fft(Inference& node);
void infer_gather(Inference& node);
void infer_matmul(Inference& node);
void infer_negate(Inference& node);
void infer_pad(Inference& node);
void infer_pool(Inference& node);
void infer_reduce(Inference& node);
void infer_rescale(Inference& node);
void infer_reshape(Inference& node);
void infer_resize(Inference& node);
void infer_reverse(Inference& node);
void infer_scatter(Inference& node);
void infer_slice(Inference& node);
void infer_table(Inference& node);
void infer_tile(Inference& node);
void infer_transpose(Inference& node);
void infer_transpose_conv(Inference& node);
void infer_variable_read(Inference& node);
void infer_variable_write(Inference& node);
void infer_while_loop(Inference& node);

}  // namespace tosac
