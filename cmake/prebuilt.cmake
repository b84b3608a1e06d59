# Packs what another build has made for Python, and compiles nothing.
file(REAL_PATH ${TAUTO_PREBUILT}/libtauto.so library)
install(PROGRAMS ${library} DESTINATION tauto RENAME libtauto.so)
install(PROGRAMS ${TAUTO_PREBUILT}/libtauto_cuda.so DESTINATION tauto OPTIONAL)
install(PROGRAMS ${TAUTO_PREBUILT}/tauto DESTINATION ${SKBUILD_SCRIPTS_DIR})
