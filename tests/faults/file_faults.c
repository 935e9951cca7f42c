/* For LD_PRELOAD: a fault at the Nth call that changes something in one folder.
 *
 *   FAULT_FOLDER      An absolute path without links.
 *   FAULT_CALL        N, from 1.
 *   FAULT_SIGNAL      The signal to raise. Without it, the call fails with ENOSPC.
 *   FAULT_ON_THREAD   If set, another thread takes the signal, as a driver's may.
 *   FAULT_NO_TMPFILE  If set, the file system has no unnamed files, like NFS.
 *   FAULT_NO_LINKS    If set, links are forbidden, as in some sandboxes.
 *
 * A write stores one byte before its fault. "fault in CALL" goes to standard error.
 */
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <signal.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

/* Through the next library, since a sanitizer may keep count. */
#define NEXT(name) ((__typeof__(&(name)))dlsym(RTLD_NEXT, #name))

static atomic_int calls;

static int number_in(const char* variable) {
  const char* text = getenv(variable);
  return text ? (int)strtol(text, NULL, 10) : 0;
}

static int is_watched(const char* path) {
  const char* folder = getenv("FAULT_FOLDER");
  return folder && strncmp(path, folder, strlen(folder)) == 0;
}

static int is_watched_output(int file) {
  char link[32];
  char path[PATH_MAX] = "";
  snprintf(link, sizeof link, "/proc/self/fd/%d", file);
  const int earlier_error = errno;
  const int found = readlink(link, path, sizeof path - 1) > 0 && is_watched(path) &&
                    (fcntl(file, F_GETFL) & O_ACCMODE) != O_RDONLY;
  errno = earlier_error;
  return found;
}

static int is_due(int is_counted) { return is_counted && ++calls == number_in("FAULT_CALL"); }

static void* raise_unblocked(void* unused) {
  sigset_t none;
  sigemptyset(&none);
  pthread_sigmask(SIG_SETMASK, &none, NULL);
  raise(number_in("FAULT_SIGNAL"));
  return unused;
}

/* Returns whether the call fails. */
static int fault(const char* call) {
  fprintf(stderr, "fault in %s\n", call);
  if (!getenv("FAULT_SIGNAL")) {
    errno = ENOSPC;
    return 1;
  }
  pthread_t thread = 0;
  if (!getenv("FAULT_ON_THREAD")) {
    raise(number_in("FAULT_SIGNAL"));
  } else if (pthread_create(&thread, NULL, raise_unblocked, NULL) != 0 ||
             pthread_join(thread, NULL) != 0) {
    abort();
  }
  return 0;
}

static int fails(const char* call, const char* path) {
  return is_due(is_watched(path)) && fault(call);
}

static int open_file(const char* path, int flags, va_list rest) {
  const int is_unnamed = (flags & O_TMPFILE) == O_TMPFILE;
  const int creates = is_unnamed || (flags & O_CREAT) != 0;
  if (is_unnamed && getenv("FAULT_NO_TMPFILE")) {
    errno = EOPNOTSUPP;
    return -1;
  }
  if (creates && fails("open", path)) return -1;
  return NEXT(open)(path, flags, creates ? va_arg(rest, mode_t) : 0);
}

int open(const char* path, int flags, ...) {
  va_list rest;
  va_start(rest, flags);
  const int file = open_file(path, flags, rest);
  va_end(rest);
  return file;
}

int open64(const char* path, int flags, ...) __attribute__((alias("open")));

ssize_t write(int file, const void* data, size_t size) {
  if (!is_due(size > 0 && is_watched_output(file))) return NEXT(write)(file, data, size);
  const ssize_t count = NEXT(write)(file, data, 1);
  return fault("write") ? -1 : count;
}

ssize_t writev(int file, const struct iovec* pieces, int count) {
  if (count == 0 || !is_watched_output(file)) return NEXT(writev)(file, pieces, count);
  if (calls + 1 == number_in("FAULT_CALL")) return write(file, pieces->iov_base, pieces->iov_len);
  ++calls;
  return NEXT(writev)(file, pieces, count);
}

int close(int file) {
  const int has_fault = is_due(is_watched_output(file));
  const int result = NEXT(close)(file);
  return has_fault && fault("close") ? -1 : result;
}

int mkdir(const char* path, mode_t mode) {
  return access(path, F_OK) != 0 && fails("mkdir", path) ? -1 : NEXT(mkdir)(path, mode);
}

static int link_fails(const char* to) {
  if (!getenv("FAULT_NO_LINKS")) return fails("link", to);
  errno = EPERM;
  return 1;
}

int link(const char* from, const char* to) { return link_fails(to) ? -1 : NEXT(link)(from, to); }

int linkat(int from_folder, const char* from, int to_folder, const char* to, int flags) {
  return link_fails(to) ? -1 : NEXT(linkat)(from_folder, from, to_folder, to, flags);
}

int rename(const char* from, const char* to) {
  return fails("rename", to) ? -1 : NEXT(rename)(from, to);
}
