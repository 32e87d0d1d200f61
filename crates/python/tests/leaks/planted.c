/* An extension with the mistakes that people make, and their correct counterparts. */
#include <Python.h>

static PyObject *secret;

static PyObject *keep(PyObject *self, PyObject *object) {
    Py_INCREF(object);
    Py_RETURN_NONE;
}

static PyObject *release(PyObject *self, PyObject *object) {
    Py_DECREF(object);
    Py_RETURN_NONE;
}

static PyObject *borrow(PyObject *self, PyObject *list) { return PyList_GetItem(list, 0); }

static PyObject *call_and_forget(PyObject *self, PyObject *function) {
    if (!PyObject_CallNoArgs(function)) return NULL;
    Py_RETURN_NONE;
}

static PyObject *forget_floats(PyObject *self, PyObject *count) {
    for (long left = PyLong_AsLong(count); left > 0; left--) PyFloat_FromDouble(left + 0.5);
    Py_RETURN_NONE;
}

static PyObject *forget_on_error(PyObject *self, PyObject *text) {
    PyUnicode_AsUTF8String(text);
    return PyErr_Format(PyExc_ValueError, "no good");
}

static PyObject *keep_secret(PyObject *self, PyObject *unused) { return keep(self, secret); }

static PyObject *pair(PyObject *self, PyObject *object) { return PyTuple_Pack(2, object, object); }

static PyObject *remember_last(PyObject *self, PyObject *object) {
    static PyObject *last;
    Py_XSETREF(last, Py_NewRef(object));
    Py_RETURN_NONE;
}

/* Its instances never release their type. */
static void careless_dealloc(PyObject *self) { Py_TYPE(self)->tp_free(self); }
static PyType_Slot careless_slots[] = {{Py_tp_dealloc, careless_dealloc}, {0}};
static PyType_Spec careless = {
    "planted.Careless", sizeof(PyObject), 0, Py_TPFLAGS_DEFAULT, careless_slots};

#define METHOD(name, flags) {#name, name, flags}
static PyMethodDef methods[] = {
    METHOD(keep, METH_O),          METHOD(release, METH_O),
    METHOD(borrow, METH_O),        METHOD(call_and_forget, METH_O),
    METHOD(forget_floats, METH_O), METHOD(forget_on_error, METH_O),
    METHOD(pair, METH_O),          METHOD(keep_secret, METH_NOARGS),
    METHOD(remember_last, METH_O), {0}};
static PyModuleDef definition = {PyModuleDef_HEAD_INIT, "planted", NULL, -1, methods};

PyMODINIT_FUNC PyInit_planted(void) {
    PyObject *module = PyModule_Create(&definition);
    secret = PyBytes_FromString("only C holds this");
    if (module) PyModule_AddObject(module, "Careless", PyType_FromSpec(&careless));
    return module;
}
