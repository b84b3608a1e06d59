# What `cmake --install` gives. The prefix may be chosen only then, or moved later, so no file names it.
include(CMakePackageConfigHelpers)

set_target_properties(tauto_shared PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}
                                              EXPORT_NAME tauto)
install(TARGETS tauto_shared EXPORT tauto INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(TARGETS tauto_command)
install(FILES include/tauto.h TYPE INCLUDE)

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/tauto)
install(EXPORT tauto NAMESPACE tauto:: FILE tauto-config.cmake DESTINATION ${package_folder})
write_basic_package_version_file(tauto-config-version.cmake COMPATIBILITY SameMajorVersion)
install(FILES ${PROJECT_BINARY_DIR}/tauto-config-version.cmake DESTINATION ${package_folder})

file(RELATIVE_PATH to_headers ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(cmake/tauto.pc.in tauto.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/tauto.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

if(NOT CMAKE_CROSSCOMPILING)
  add_custom_command(OUTPUT tauto.1 DEPENDS tauto_command cmake/man_page.cmake
                     COMMAND ${CMAKE_COMMAND} -DTAUTO=$<TARGET_FILE:tauto_command> -DVERSION=${PROJECT_VERSION}
                             -P ${PROJECT_SOURCE_DIR}/cmake/man_page.cmake)
  add_custom_target(man_page ALL DEPENDS tauto.1)
  install(FILES ${PROJECT_BINARY_DIR}/tauto.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
endif()
