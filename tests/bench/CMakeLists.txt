add_library(bench_clients STATIC tools/clients.c)
target_link_libraries(bench_clients PUBLIC PkgConfig::LIBRARIES Threads::Threads)

foreach(tool arrivals latency textbook)
  add_executable(${tool} tools/${tool}.c)
  target_link_libraries(${tool} PRIVATE bench_clients)
endforeach()

add_executable(floor tools/floor.c)
target_link_libraries(floor PRIVATE publisher)

add_custom_target(bench_tools DEPENDS arrivals latency textbook floor)
