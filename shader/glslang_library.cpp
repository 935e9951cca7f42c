#include "shader/glslang_library.h"

#include <dlfcn.h>

namespace tosac::shader {
namespace {

#ifdef TOSAC_GLSLANG_SONAME
Result<Glslang> find_functions() {
  void* library = nullptr;
  // The first is the copy that tools/bundle.py installs on our run path.
  for (const char* path :
       {"tosac-" TOSAC_GLSLANG_SONAME, TOSAC_GLSLANG_SONAME, TOSAC_GLSLANG_PATH}) {
    if (library == nullptr) library = dlopen(path, RTLD_LAZY | RTLD_LOCAL);
  }
  if (library == nullptr) return fail(Code::Device, "cannot load glslang: {}", dlerror());
  Glslang glslang;
#define FIND(name)                                                                           \
  glslang.name = reinterpret_cast<decltype(glslang.name)>(dlsym(library, "glslang_" #name)); \
  if (glslang.name == nullptr) return fail(Code::Device, "glslang lacks {}", #name);
  TOSAC_GLSLANG_FUNCTIONS(FIND)
#undef FIND
  return glslang;
}
#else
Result<Glslang> find_functions() {
#define FIND(name) glslang_##name,
  return Glslang{TOSAC_GLSLANG_FUNCTIONS(FIND)};
#undef FIND
}
#endif

}  // namespace

const Result<Glslang>& glslang_library() {
  // Never finalised: glslang's tables of built-ins cost more to make than a shader does.
  static const Result<Glslang> library = [] {
    Result<Glslang> found = find_functions();
    if (found) CHECK(found->initialize_process() != 0);
    return found;
  }();
  return library;
}

}  // namespace tosac::shader
