// bench-stopwatch PROGRAM [ARGUMENT...]
//
// Runs the program without its output, and prints the microseconds from its start to its exit.
// Node takes longer to start a program than some of these run.
#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <chrono>
#include <cstdio>

int main(int argc, char** argv) {
  if (argc < 2) return 2;
  posix_spawn_file_actions_t actions;
  ::posix_spawn_file_actions_init(&actions);
  ::posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, "/dev/null", O_WRONLY, 0);
  const auto began = std::chrono::steady_clock::now();
  pid_t pid = 0;
  int status = 0;
  if (::posix_spawn(&pid, argv[1], &actions, nullptr, argv + 1, environ) != 0) return 1;
  if (::waitpid(pid, &status, 0) != pid || status != 0) return 1;
  const std::chrono::duration<double, std::micro> took = std::chrono::steady_clock::now() - began;
  std::printf("%f\n", took.count());
}
