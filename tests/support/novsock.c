// Runs a command that can open no vsock socket. adbd listens on vsock, which a network namespace does not confine.
#include <errno.h>
#include <linux/audit.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#ifdef __x86_64__
#define ARCHITECTURE AUDIT_ARCH_X86_64
#else
#define ARCHITECTURE AUDIT_ARCH_AARCH64
#endif

#define LOAD(field) BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, field))
#define UNLESS(value, verdict) BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, value, 1, 0), BPF_STMT(BPF_RET | BPF_K, verdict)

// No system gives this error for vsock by itself, so seeing it proves that the filter is in place.
enum { kRefusal = ENOTRECOVERABLE };

int main(int count, char** words) {
  struct sock_filter rules[] = {
      LOAD(arch),    UNLESS(ARCHITECTURE, SECCOMP_RET_KILL_PROCESS),
      LOAD(nr),      UNLESS(SYS_socket, SECCOMP_RET_ALLOW),
      LOAD(args[0]), UNLESS(AF_VSOCK, SECCOMP_RET_ALLOW),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | kRefusal),
  };
  struct sock_fprog filter = {.len = sizeof rules / sizeof rules[0], .filter = rules};
  if (count < 2) return 2;
  if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) || prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter) ||
      socket(AF_VSOCK, SOCK_STREAM, 0) != -1 || errno != kRefusal) {
    perror("cannot deny vsock");
    return 1;
  }
  execvp(words[1], &words[1]);
  perror(words[1]);
  return 1;
}
