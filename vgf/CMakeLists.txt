tosac_library(vgf PUBLIC tosac_base PRIVATE flatbuffers::flatbuffers TEST_LIBRARIES tosac_testing)
tosac_schema(tosac_vgf vgf)
