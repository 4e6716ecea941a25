# MinGW-w64 for the Universal C Runtime, and libstdc++ to link into the DLL.
dependencies:
  - m2w64-sysroot_win-64=12.0
  - libstdcxx-devel_win-64=13.4
  - libgcc-devel_win-64=13.4
