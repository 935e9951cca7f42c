# cmake -DFILES=... -DOUTPUT=... -P hash_files.cmake writes one hash of them all, as a string literal.
foreach(path ${FILES})
  file(SHA256 ${path} hash)
  string(APPEND hashes ${hash})
endforeach()
string(SHA256 hash "${hashes}")
file(WRITE ${OUTPUT} "\"${hash}\"\n")
