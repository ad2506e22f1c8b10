// confine COMMAND...: runs it where ptrace and process_vm_readv are forbidden, as in some containers.
#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#define FORBID(call) BPF_JUMP(BPF_JMP | BPF_JEQ, call, 0, 1), BPF_STMT(BPF_RET, SECCOMP_RET_ERRNO | EPERM)

int main(int count, char **words) {
  struct sock_filter filter[] = {
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0), FORBID(SYS_ptrace), FORBID(SYS_process_vm_readv),
      FORBID(SYS_process_vm_writev),         BPF_STMT(BPF_RET, SECCOMP_RET_ALLOW),
  };
  struct sock_fprog program = {sizeof filter / sizeof *filter, filter};
  if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) || prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program)) return 125;
  return execvp(words[1], words + 1);
}
