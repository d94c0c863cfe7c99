pkg_check_modules(CMOCKA REQUIRED IMPORTED_TARGET cmocka)

# The property tests of the parsers, which scripts/fuzz builds as one target.
add_library(property OBJECT unit/parsers/property.c)
target_link_libraries(property PRIVATE PkgConfig::LIBRARIES PkgConfig::CMOCKA)
add_custom_target(parser_tests)

file(GLOB unit_tests CONFIGURE_DEPENDS unit/test_*.c unit/parsers/test_*.c)
foreach(source IN LISTS unit_tests)
  get_filename_component(name ${source} NAME_WE)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE publisher PkgConfig::CMOCKA)
  add_test(NAME ${name} COMMAND ${name})
  if(name MATCHES "^test_parse_")
    target_link_libraries(${name} PRIVATE property)
    add_dependencies(parser_tests ${name})
  endif()
endforeach()

add_library(memory_source STATIC unit/memory/source.c unit/memory/table.c unit/memory/waiting.c)
target_link_libraries(memory_source PUBLIC publisher)

file(GLOB simulation CONFIGURE_DEPENDS unit/simulation/*.c)
target_sources(test_simulation PRIVATE ${simulation})
target_link_libraries(test_simulation PRIVATE memory_source)

# The same cases for each source. system/test_conformance.py runs those that need a database.
add_library(conformance OBJECT unit/conformance/cases.c unit/conformance/owner.c)
target_link_libraries(conformance PUBLIC publisher PkgConfig::CMOCKA)
foreach(source memory marked)
  add_executable(conformance_${source} unit/conformance/${source}.c)
  target_link_libraries(conformance_${source} PRIVATE conformance)
endforeach()
target_link_libraries(conformance_memory PRIVATE memory_source)
add_test(NAME conformance_memory COMMAND conformance_memory)

add_executable(embedded_broker support/embedded_broker.c)
target_link_libraries(embedded_broker PRIVATE PkgConfig::LIBRARIES)

# A later version, for the tests of rolling upgrades. Its own embedded files keep the library's out of the link.
embed(next_files.c ${PROJECT_SOURCE_DIR} ${CMAKE_CURRENT_SOURCE_DIR}/next)
add_executable(outbox_next ../publisher/main.c next_files.c)
target_link_libraries(outbox_next PRIVATE publisher)

# Without their sanitizer these are only compiled, for the linters.
foreach(name thread_sanitizer leak_sanitizer)
  add_library(${name} OBJECT support/${name}.c)
  target_link_libraries(${name} PRIVATE PkgConfig::LIBRARIES)
endforeach()
set(glib_wraps g_mutex_lock g_mutex_trylock g_mutex_unlock g_mutex_clear g_cond_wait g_cond_wait_until
               g_async_queue_push_front g_async_queue_timeout_pop g_atomic_rc_box_release_full)
list(TRANSFORM glib_wraps PREPEND LINKER:--wrap=)
foreach(program outbox outbox_next)
  if(OUTBOX_SANITIZE MATCHES thread)
    target_sources(${program} PRIVATE $<TARGET_OBJECTS:thread_sanitizer>)
    target_link_options(${program} PRIVATE LINKER:--export-dynamic-symbol=__tsan_default_suppressions
                        ${glib_wraps})
  elseif(OUTBOX_SANITIZE MATCHES address)
    target_sources(${program} PRIVATE $<TARGET_OBJECTS:leak_sanitizer>)
    target_link_options(${program} PRIVATE LINKER:--wrap=rd_kafka_send_offsets_to_transaction)
  endif()
endforeach()

add_subdirectory(bench)
