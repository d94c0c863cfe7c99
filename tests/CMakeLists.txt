pkg_check_modules(CMOCKA REQUIRED IMPORTED_TARGET cmocka)

file(GLOB unit_tests CONFIGURE_DEPENDS unit/test_*.c)
foreach(source IN LISTS unit_tests)
  get_filename_component(name ${source} NAME_WE)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE publisher PkgConfig::CMOCKA)
  add_test(NAME ${name} COMMAND ${name})
endforeach()

add_executable(embedded_broker support/embedded_broker.c)
target_link_libraries(embedded_broker PRIVATE PkgConfig::LIBRARIES)

file(GLOB simulation CONFIGURE_DEPENDS unit/simulation/*.c)
target_sources(test_simulation PRIVATE ${simulation})

# Otherwise it is only compiled, for the linters.
add_library(thread_sanitizer OBJECT support/thread_sanitizer.c)
target_link_libraries(thread_sanitizer PRIVATE PkgConfig::LIBRARIES)
if(OUTBOX_SANITIZE MATCHES thread)
  target_sources(outbox PRIVATE $<TARGET_OBJECTS:thread_sanitizer>)
endif()

add_subdirectory(bench)
