#include "cli/program.h"

#include <fcntl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstdio>
#include <new>
#include <system_error>

#include "base/file.h"

namespace tosac::cli {
namespace {

// Otherwise the next file to be opened, such as a driver's cache, would get what is printed.
void fill_closed_streams() {
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    // It takes the lowest number, and using it fails as it would have.
    if (::fcntl(stream, F_GETFD) < 0) ::open("/dev/null", O_PATH);
  }
}

// The main thread holds interrupts back while it writes files, so no other may act on one.
void end_on_main_thread(int number) {
  const int earlier_error = errno;
  if (::syscall(SYS_gettid) == ::getpid()) std::signal(number, SIG_DFL);
  ::syscall(SYS_tgkill, ::getpid(), ::getpid(), number);
  errno = earlier_error;
}

void handle_signals() {
  // A write past `ulimit -f` then fails like any other.
  std::signal(SIGXFSZ, SIG_IGN);
  for (const int number : kInterrupts) {
    if (std::signal(number, end_on_main_thread) == SIG_IGN) std::signal(number, SIG_IGN);
  }
}

Result<int> flushed(int status) {
  if (std::fflush(stdout) == 0 && std::ferror(stdout) == 0) return status;
  return fail(Code::Output, "standard output: cannot write: {}",
              std::generic_category().message(errno));
}

}  // namespace

int run_program(const char* name, Result<int> (*run)(int, char**), int argc, char** argv) {
  fill_closed_streams();
  handle_signals();
  try {
    const Result<int> status = run(argc, argv).and_then(flushed);
    if (status) return *status;
    std::fprintf(stderr, "%s: error: %s\n", name, status.error().text().c_str());
    return exit_code(status.error().code);
  } catch (const std::bad_alloc&) {
    std::fprintf(stderr, "%s: error: out of memory\n", name);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s: error: %s\n", name, error.what());
  }
  return kResourceFailure;
}

}  // namespace tosac::cli
