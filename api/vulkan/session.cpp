#include "api/vulkan/objects.h"

using namespace tosac;
using namespace tosac::api;
using namespace tosac::runtime;

tosac_status tosac_session_create(const tosac_program* program, tosac_session** session) {
  return guarded([&]() -> Result<> {
    TRY(clear(session, "session"));
    TRY(require(program, "program"));
    const CompiledModel& model = *program->model;
    auto state = std::make_shared<SessionState>();
    state->model = program->model;
    state->session = TRY(model.program->create_model_session());
    state->variables = TRY(Variables::create(model.context(), *model.program, model.variables));
    state->has_values = model.variables.empty();
    *session = new tosac_session{std::move(state)};
    return {};
  });
}

void tosac_session_destroy(tosac_session* session) { delete session; }

tosac_status tosac_session_record_reset(const tosac_session* session, VkCommandBuffer commands) {
  return guarded([&]() -> Result<> {
    TRY(require(session, "session"));
    TRY(require(commands, "commands"));
    SessionState& state = *session->state;
    TRY(state.model->require_upload());
    state.variables.record_reset(commands);
    state.has_values = true;
    return {};
  });
}

tosac_status tosac_session_set_push_constants(tosac_session* session, const char* shader,
                                              const void* values, size_t size_bytes) {
  return guarded([&]() -> Result<> {
    TRY(require(session, "session"));
    TRY(require(values, "values"));
    const std::string_view name = shader != nullptr ? shader : "";
    const bool is_position = !name.empty() && name.find_first_not_of("0123456789") == name.npos;
    if (is_position && session->state->model->shaders_have_moved) {
      return fail(Code::Usage, "not each shader of the model runs once, so give a name and not {}",
                  name);
    }
    return session->state->session->set_push_constants(
        name, Bytes(static_cast<const uint8_t*>(values), size_bytes));
  });
}
