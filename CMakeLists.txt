cmake_minimum_required(VERSION 3.18)
project(outbox-publisher VERSION 0.1.0 LANGUAGES C)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
option(BUILD_TESTING "Build the unit tests and the test tools" ON)
option(OUTBOX_WERROR "Treat warnings as errors" OFF)
set(OUTBOX_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined")

set(CMAKE_C_STANDARD 11)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
add_compile_definitions(_GNU_SOURCE OUTBOX_VERSION="${PROJECT_VERSION}")
add_compile_options(-Wall -Wextra -Wshadow -Wformat=2 -Wstrict-prototypes -Wmissing-prototypes
                    -ffile-prefix-map=${PROJECT_SOURCE_DIR}=.)
if(OUTBOX_WERROR)
  add_compile_options(-Werror)
endif()
if(OUTBOX_SANITIZE)
  add_compile_options(-fsanitize=${OUTBOX_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer)
  add_link_options(-fsanitize=${OUTBOX_SANITIZE})
endif()

include(GNUInstallDirs)
find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(LIBRARIES REQUIRED IMPORTED_TARGET
                  rdkafka>=2.0.2 libpq>=14 jansson libconfig glib-2.0>=2.68 libxxhash libcurl libmicrohttpd)

file(GLOB_RECURSE embedded CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR}
     schema/*.sql sql/*.sql publisher/admin/page/*)
add_custom_command(
  OUTPUT embedded_files.c
  COMMAND ${CMAKE_COMMAND} "-DFILES=${embedded}" -DOUTPUT=${PROJECT_BINARY_DIR}/embedded_files.c
          -P cmake/embed.cmake
  WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}
  DEPENDS ${embedded} cmake/embed.cmake
  VERBATIM)

file(GLOB sources CONFIGURE_DEPENDS publisher/*/*.c)
add_library(publisher STATIC ${sources} embedded_files.c)
target_include_directories(publisher PUBLIC publisher)
target_link_libraries(publisher PUBLIC PkgConfig::LIBRARIES Threads::Threads m)

add_executable(outbox publisher/main.c)
target_link_libraries(outbox PRIVATE publisher)
install(TARGETS outbox)
add_subdirectory(packaging)

if(BUILD_TESTING)
  enable_testing()
  add_subdirectory(tests)
  add_subdirectory(examples)
endif()
