/* Runs its argument as SQL, on a database in memory. */
#include <stdio.h>

#include "sqlite3.h"

static int print_row(void *unused, int count, char **values, char **names) {
  for (int i = 0; i < count; i++) printf("%s%c", values[i], i + 1 < count ? '|' : '\n');
  return 0;
}

int main(int argc, char **argv) {
  sqlite3 *database;
  int failed = sqlite3_open(":memory:", &database) ||
               (argc > 1 && sqlite3_exec(database, argv[1], print_row, NULL, NULL));
  if (failed) fprintf(stderr, "%s\n", sqlite3_errmsg(database));
  sqlite3_close(database);
  return failed;
}
