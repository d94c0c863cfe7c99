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

# Without their sanitizer these are only compiled, for the linters.
foreach(name thread_sanitizer leak_sanitizer)
  add_library(${name} OBJECT support/${name}.c)
  target_link_libraries(${name} PRIVATE PkgConfig::LIBRARIES)
endforeach()
if(OUTBOX_SANITIZE MATCHES thread)
  target_sources(outbox PRIVATE $<TARGET_OBJECTS:thread_sanitizer>)
  target_link_options(outbox PRIVATE LINKER:--export-dynamic-symbol=__tsan_default_suppressions)
elseif(OUTBOX_SANITIZE MATCHES address)
  target_sources(outbox PRIVATE $<TARGET_OBJECTS:leak_sanitizer>)
  target_link_options(outbox PRIVATE LINKER:--wrap=rd_kafka_send_offsets_to_transaction)
endif()

add_subdirectory(bench)
