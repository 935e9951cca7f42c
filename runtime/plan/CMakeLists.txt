tosac_library(plan PUBLIC tosac_tosa TEST_LIBRARIES tosac_testing)

file(GLOB shaders CONFIGURE_DEPENDS glsl/*)
tosac_embed(tosac_plan ${shaders})
