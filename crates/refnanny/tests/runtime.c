/* A tiny runtime in C that links against the library, and gets each kind of fault once. */

#include <assert.h>
#include <stdio.h>
#include <stdlib.h>

#include "refnanny.h"

typedef struct Object {
    int count;
    const char *type;
    /* Released by the finalizer, within the context that was releasing this object. */
    struct Object *child;
} Object;

static void *context;

static void increment(void *object) { ((Object *)object)->count++; }

static void decrement(void *pointer) {
    Object *object = pointer;
    if (--object->count == 0) {
        if (object->child) RefNannyAPI.DECREF(context, object->child, 99);
        free(object);
    }
}

static const char *type_name(void *object) { return ((Object *)object)->type; }

static void report(const char *text, const char *json, bool is_new) {
    if (is_new) printf("%s\n%s\n", text, json);
}

static Object *make(const char *type, Object *child) {
    Object *object = malloc(sizeof *object);
    *object = (Object){1, type, child};
    return object;
}

static void faulty(Object *argument) {
    context = RefNannyAPI.SetupContext("faulty", 10, "runtime.c");
    RefNannyAPI.GOTREF(context, NULL, 11);
    RefNannyAPI.INCREF(context, argument, 12);
    RefNannyAPI.DECREF(context, argument, 13);
    RefNannyAPI.DECREF(context, argument, 14);
    Object *gone = make("list", NULL);
    RefNannyAPI.GOTREF(context, gone, 15);
    free(gone);
    RefNannyAPI.FinishContext(&context);
    assert(context == NULL);
}

int main(void) {
    Object *argument = make("int", NULL);

    /* Before it knows the runtime, the checker fails, and says so instead of unwinding. */
    RefNannyAPI.INCREF(NULL, argument, 1);
    assert(!refnanny_init(increment, NULL, type_name, report));
    assert(refnanny_init(increment, decrement, type_name, report));

    RefNannyAPI.INCREF(NULL, argument, 1);
    assert(argument->count == 2);
    RefNannyAPI.DECREF(NULL, argument, 2);
    RefNannyAPI.FinishContext(&context);
    RefNannyAPI.FinishContext(NULL);

    context = RefNannyAPI.SetupContext("sound", 3, "runtime.c");
    Object *parent = make("cell", make("int", NULL));
    RefNannyAPI.GOTREF(context, parent->child, 4);
    RefNannyAPI.GOTREF(context, parent, 5);
    RefNannyAPI.DECREF(context, parent, 6);
    RefNannyAPI.FinishContext(&context);
    assert(refnanny_faulty_calls() == 0);

    faulty(argument);
    faulty(argument);
    assert(argument->count == 1 && refnanny_faulty_calls() == 2);
    free(argument);
    return 0;
}
