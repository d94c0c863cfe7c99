# What is installed beside the program, and the Debian package.
file(GLOB describe_sources CONFIGURE_DEPENDS describe/*.c)
add_executable(describe ${describe_sources})
target_link_libraries(describe PRIVATE publisher)

set(described outbox.1 outbox.bash _outbox outbox.fish reference.md)
foreach(name IN LISTS described)
  add_custom_command(OUTPUT ${name} COMMAND describe ${name} > ${name} DEPENDS describe VERBATIM)
endforeach()
add_custom_command(OUTPUT outbox.1.gz COMMAND gzip -9nc outbox.1 > outbox.1.gz DEPENDS outbox.1 VERBATIM)
add_custom_target(documents ALL DEPENDS ${described} outbox.1.gz)

add_custom_target(reference
  COMMAND sed -i "/^## Reference$/,$d" ${PROJECT_SOURCE_DIR}/docs/configuration.md
  COMMAND describe reference.md >> ${PROJECT_SOURCE_DIR}/docs/configuration.md
  COMMENT "Rewriting the reference in docs/configuration.md"
  VERBATIM)

set(made ${CMAKE_CURRENT_BINARY_DIR})
install(FILES ${made}/outbox.1.gz DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
install(FILES ${made}/outbox.bash DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions RENAME outbox)
install(FILES ${made}/outbox.fish DESTINATION ${CMAKE_INSTALL_DATADIR}/fish/vendor_completions.d)
install(FILES ${made}/_outbox DESTINATION ${CMAKE_INSTALL_DATADIR}/zsh/site-functions COMPONENT local)
install(DIRECTORY ../docs ../config DESTINATION ${CMAKE_INSTALL_DOCDIR})
install(FILES copyright DESTINATION ${CMAKE_INSTALL_DOCDIR})
install(FILES ../README.md DESTINATION ${CMAKE_INSTALL_DOCDIR} OPTIONAL)

# Only the package has these: a plain install touches nothing outside its prefix.
set(only_packaged COMPONENT debian EXCLUDE_FROM_ALL)
install(FILES ${made}/_outbox DESTINATION share/zsh/vendor-completions ${only_packaged})
install(FILES ../config/outbox.service DESTINATION lib/systemd/system ${only_packaged})
install(FILES ../config/outbox.conf DESTINATION /etc/outbox ${only_packaged})
install(FILES debian/environment DESTINATION /etc/outbox PERMISSIONS OWNER_READ OWNER_WRITE ${only_packaged})

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "outbox-publisher maintainers" CACHE STRING "The package's Maintainer field")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "publishes a PostgreSQL outbox table to Kafka or HTTP")
set(CPACK_DEBIAN_PACKAGE_DESCRIPTION
    "A daemon and command line, outbox, that delivers the events which an\napplication inserts into a table, in order and through crashes and outages.")
set(CPACK_STRIP_FILES ON)
set(CPACK_INSTALL_DEFAULT_DIRECTORY_PERMISSIONS
    OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)
set(CPACK_COMPONENTS_ALL Unspecified debian)
set(CPACK_COMPONENTS_GROUPING ALL_COMPONENTS_IN_ONE)
set(CPACK_DEB_COMPONENT_INSTALL ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION database)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS ca-certificates)
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)
set(CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA debian/conffiles debian/postinst debian/prerm debian/postrm)
list(TRANSFORM CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA PREPEND ${CMAKE_CURRENT_SOURCE_DIR}/)
include(CPack)
