# Writes OUTPUT, a C file that holds the files at PATHS under NAMES, for base/embedded.h.
set(arrays "")
set(entries "")
foreach(name path IN ZIP_LISTS NAMES PATHS)
  string(MAKE_C_IDENTIFIER "file_${name}" array)
  file(READ "${path}" hex HEX)
  string(REGEX REPLACE "(..)" "0x\\1," bytes "${hex}")
  string(APPEND arrays "static const unsigned char ${array}[] = {${bytes}0};\n")
  string(APPEND entries "    {\"${name}\", (const char *)${array}},\n")
endforeach()
file(WRITE "${OUTPUT}" "#include \"base/embedded.h\"\n${arrays}"
     "const struct embedded_file embedded_files[] = {\n${entries}    {0, 0}};\n")
