# Builds on its own too: cmake -S examples -B build/examples && cmake --build build/examples
cmake_minimum_required(VERSION 3.18)
project(outbox-examples LANGUAGES C)

find_package(PkgConfig REQUIRED)
pkg_check_modules(LIBPQ REQUIRED IMPORTED_TARGET libpq)
pkg_check_modules(RDKAFKA REQUIRED IMPORTED_TARGET rdkafka)

add_executable(producer c/producer.c)
target_link_libraries(producer PRIVATE PkgConfig::LIBPQ)

add_executable(consumer c/consumer.c)
target_link_libraries(consumer PRIVATE PkgConfig::LIBPQ PkgConfig::RDKAFKA)
