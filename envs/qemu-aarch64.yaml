# Runs arm64 programs on other hosts.
dependencies:
  - qemu-execve-aarch64=10.2
