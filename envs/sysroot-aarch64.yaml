# glibc 2.28 and libstdc++ to link against, and to run on under qemu.
dependencies:
  - sysroot_linux-aarch64=2.28
  - libstdcxx-devel_linux-aarch64=13.4
  - libgcc-devel_linux-aarch64=13.4
