# Writes OUTPUT, a C file that holds FILES for base/embedded.h.
set(arrays "")
set(entries "")
foreach(path IN LISTS FILES)
  string(MAKE_C_IDENTIFIER "file_${path}" name)
  file(READ "${path}" hex HEX)
  string(REGEX REPLACE "(..)" "0x\\1," bytes "${hex}")
  string(APPEND arrays "static const unsigned char ${name}[] = {${bytes}0};\n")
  string(APPEND entries "    {\"${path}\", (const char *)${name}},\n")
endforeach()
file(WRITE "${OUTPUT}" "#include \"base/embedded.h\"\n${arrays}"
     "const struct embedded_file embedded_files[] = {\n${entries}    {0, 0}};\n")
