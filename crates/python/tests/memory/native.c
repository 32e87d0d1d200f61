// A library that allocates in each way that the C library offers.

#define _GNU_SOURCE
#include <dlfcn.h>
#include <malloc.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/time.h>
#include <unistd.h>

static void *(*volatile through_a_variable)(size_t) = malloc;

void *by_malloc(size_t size) { return malloc(size); }
void *by_calloc(size_t size) { return calloc(size / 4, 4); }
void *by_realloc(size_t size) { return realloc(malloc(size / 2), size); }
void *by_aligned_alloc(size_t size) { return aligned_alloc(4096, size); }
void *by_memalign(size_t size) { return memalign(64, size); }
void *by_variable(size_t size) { return through_a_variable(size); }

void *by_posix_memalign(size_t size) {
    void *block;
    return posix_memalign(&block, 64, size) ? NULL : block;
}

void *by_strdup(size_t size) {
    char *text = memset(calloc(size, 1), 'x', size - 1), *copy = strdup(text);
    free(text);
    return copy;
}

void *by_thread(size_t size) {
    pthread_t thread;
    void *block;
    pthread_create(&thread, NULL, (void *(*)(void *))by_malloc, (void *)size);
    pthread_join(thread, &block);
    return block;
}

void *release(void *block) { return free(block), NULL; }
void *address_of_malloc(size_t unused) { return (void *)through_a_variable; }

// An allocator of its own, which takes its pages from a reservation.
void *by_reservation(size_t size) {
    char *start = mmap(NULL, 1ul << 32, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    mprotect(start, size, PROT_READ | PROT_WRITE);
    return memset(start, 1, size);
}

void *give_back(void *start) { return madvise(start, 1ul << 32, MADV_DONTNEED), NULL; }

// Only this library's own search path leads to the other.
void *by_neighbour(size_t size) {
    void *(*allocate)(size_t) = dlsym(dlopen("libneighbour.so", RTLD_NOW), "by_malloc");
    return allocate(size);
}

static void map_and_unmap(int signal) {
    munmap(mmap(NULL, 1 << 20, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), 1 << 20);
}

void *churn_under_signals(size_t rounds) {
    struct itimerval often = {{0, 200}, {0, 200}}, never = {0};
    signal(SIGALRM, map_and_unmap);
    setitimer(ITIMER_REAL, &often, NULL);
    while (rounds--) free(by_realloc(10000)), map_and_unmap(0);
    setitimer(ITIMER_REAL, &never, NULL);
    return NULL;
}

// As in a library whose thread allocates under a lock that it also takes for a fork.
static pthread_mutex_t guarded = PTHREAD_MUTEX_INITIALIZER;
static void lock(void) { pthread_mutex_lock(&guarded); }
static void unlock(void) { pthread_mutex_unlock(&guarded); }

static void *allocate_under_the_lock(void *unused) {
    for (;; usleep(10)) lock(), usleep(100), free(malloc(100)), unlock();
}

void *start_a_thread_that_guards_forks(size_t unused) {
    pthread_t thread;
    pthread_atfork(lock, unlock, unlock);
    pthread_create(&thread, NULL, allocate_under_the_lock, NULL);
    return NULL;
}
