# glibc 2.28 and libstdc++ to link against.
dependencies:
  - sysroot_linux-64=2.28
  - libstdcxx-devel_linux-64=13.4
  - libgcc-devel_linux-64=13.4
