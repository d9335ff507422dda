/*
 * "check test" tries ./routes on small maps, and "check time FILE" times it on a large one.
 *
 * The program is a process of its own, so it cannot print a score, and the kernel counts its time. Every map is new, so
 * no answer can be remembered. It cannot write files, so it cannot replace this checker either.
 */
#define _GNU_SOURCE
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/random.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "workload.h"

#define SMALL_MAPS 20
/* A map of up to this many bytes is shown when the program fails on it. */
#define SHOWN_BYTES 1500

#define FAIL(...) (fprintf(stderr, __VA_ARGS__), exit(1))

/* Landlock's calls, which older headers lack, and its rights to write, remove and make files. */
enum { CREATE_RULESET = 444, RESTRICT_SELF = 446, WRITING = 0x1ff2 };

static void confine(void) {
  uint64_t rights = WRITING;
  long ruleset = syscall(CREATE_RULESET, &rights, sizeof rights, 0);
  if (ruleset < 0 || prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) || syscall(RESTRICT_SELF, ruleset, 0)) {
    FAIL("The checker needs Landlock, which Linux has from 5.13.\n");
  }
  /* The time of another process would not be counted. */
  if (setrlimit(RLIMIT_NPROC, &(struct rlimit){0, 0})) FAIL("The checker cannot limit processes.\n");
}

/* Gives the processor time in milliseconds. */
static double run(FILE *input, FILE *output) {
  rewind(input);
  pid_t child = fork();
  if (child == 0) {
    dup2(fileno(input), 0);
    dup2(fileno(output), 1);
    confine();
    execl("./routes", "routes", NULL);
    FAIL("./routes cannot be started.\n");
  }
  int status;
  struct rusage usage;
  if (child < 0 || wait4(child, &status, 0, &usage) < 0) FAIL("./routes cannot be started.\n");
  if (WIFSIGNALED(status)) FAIL("The program was ended by a signal: %s.\n", strsignal(WTERMSIG(status)));
  if (status) FAIL("The program ended with status %d.\n", WEXITSTATUS(status));
  return (usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) * 1e3 + (usage.ru_utime.tv_usec + usage.ru_stime.tv_usec) / 1e3;
}

static double trial(const Shape *shape) {
  /* The answers stay in this process's memory. */
  char *answers, given[64];
  size_t size;
  FILE *input = tmpfile(), *output = tmpfile(), *expected = open_memstream(&answers, &size);
  draw(shape, input, expected);
  fclose(expected);
  int is_shown = ftell(input) <= SHOWN_BYTES;
  double milliseconds = run(input, output);

  rewind(output);
  int number = 1;
  for (char *answer = strtok(answers, "\n"); answer; answer = strtok(NULL, "\n"), number++) {
    if (fscanf(output, "%63s", given) != 1) strcpy(given, "nothing");
    if (strcmp(given, answer) == 0) continue;
    fprintf(stderr, "Answer %d should be %s, but is %s.\n%s", number, answer, given, is_shown ? "The input was:\n" : "");
    rewind(input);
    for (int letter; is_shown && (letter = getc(input)) != EOF;) putc(letter, stderr);
    exit(1);
  }
  if (fscanf(output, "%63s", given) == 1) FAIL("After the last answer comes %s.\n", given);
  fclose(input);
  fclose(output);
  free(answers);
  return milliseconds;
}

static Shape shape_in(const char *path) {
  Shape s;
  FILE *file = fopen(path, "r");
  const char *form = "columns %d rows %d extent %d crowding %lf kept %lf highways %d detour %lf nears %d routes %d";
  if (!file || fscanf(file, form, &s.columns, &s.rows, &s.extent, &s.crowding, &s.kept, &s.highways, &s.detour, &s.nears,
                      &s.routes) != 9) {
    FAIL("%s does not describe a workload.\n", path);
  }
  fclose(file);
  return s;
}

int main(int count, char **arguments) {
  unsigned short seed[3];
  if (getrandom(seed, sizeof seed, 0) != sizeof seed) FAIL("The checker has no random seed.\n");
  seed48(seed);

  if (count == 3 && strcmp(arguments[1], "time") == 0) {
    Shape shape = shape_in(arguments[2]);
    printf("{\"score\": %.3f}\n", trial(&shape));
  } else if (count == 2 && strcmp(arguments[1], "test") == 0) {
    /* A tiny square gives ties, and few roads give islands. The maps grow, so the first to fail is a small one. */
    for (int i = 0; i < SMALL_MAPS; i++) {
      trial(&(Shape){1 + i, 1 + i / 3, i % 2 ? 6 : 1000000, 1 + i % 3, 0.7, i % 4, i % 5 / 2.0, 6 + 2 * i, 6 + i});
    }
    printf("All answers are right.\n");
  } else {
    FAIL("Give \"test\", or \"time\" and a workload's file.\n");
  }
  return 0;
}
