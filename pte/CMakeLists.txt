tosac_library(pte PUBLIC tosac_base PRIVATE flatbuffers::flatbuffers)
tosac_schema(tosac_pte pte)
