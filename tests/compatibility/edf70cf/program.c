/* Calls what this release added to the headers. It runs in a copy of stored/. */
#include <stdio.h>
#include <stdlib.h>
#include <tosac/tosac.h>

static void expect(int holds, const char* condition, int line) {
  if (holds) return;
  fprintf(stderr, "line %d: %s\nlast error: %s\n", line, condition, tosac_last_error());
  exit(1);
}

#define EXPECT(condition) expect((condition) != 0, #condition, __LINE__)
#define OK(call) EXPECT((call) == TOSAC_OK)

/* Destroys the blob. */
static void save(tosac_blob* blob, const char* path) {
  const void* data = NULL;
  size_t size = 0;
  OK(tosac_blob_bytes(blob, &data, &size));
  FILE* stream = fopen(path, "wb");
  EXPECT(stream && fwrite(data, size, 1, stream) == 1 && fclose(stream) == 0);
  tosac_blob_destroy(blob);
}

int main(void) {
  tosac_model* model = NULL;
  OK(tosac_set_limits("operators=1"));
  EXPECT(tosac_set_limits("operators=2M,size=1") == TOSAC_ERROR_USAGE);
  EXPECT(tosac_model_load_file("network.tosa", &model) == TOSAC_ERROR_UNSUPPORTED);
  OK(tosac_set_limits("memory-bytes=16G,operators=2M"));
  OK(tosac_model_load_file("network.tosa", &model));

  const tosac_format formats[] = {TOSAC_FORMAT_VGF,  TOSAC_FORMAT_TOSA, TOSAC_FORMAT_JSON,
                                  TOSAC_FORMAT_MLIR, TOSAC_FORMAT_NPZ,  TOSAC_FORMAT_BIN};
  const char* const paths[] = {"new.vgf", "new.tosa", "new.json", "new.mlir", "new.npz", "new.bin"};
  const tosac_ethos_u_options npu = {sizeof npu, "ethos-u85-256"};
  for (int i = 0; i < 6; ++i) {
    tosac_blob* blob = NULL;
    OK(i < 4 ? tosac_model_convert(model, formats[i], &blob)
             : tosac_model_to_ethos_u(model, &npu, formats[i], &blob));
    save(blob, paths[i]);
  }
  tosac_model_destroy(model);
  return 0;
}
