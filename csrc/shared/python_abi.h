// The part of Python's stable ABI that the modules use, as of 3.11.
//
// Declaring it here, in place of including Python.h, lets one build serve every later Python, and
// lets it be made for another system, or where Python's headers are not installed.
// setup.py makes Windows's import library from the lines that begin with PYTHON.
#pragma once

#include <cstddef>

#ifdef _WIN32
#define PYTHON extern "C" __declspec(dllimport)
#define EXPORTED extern "C" __declspec(dllexport)
#else
#define PYTHON extern "C" __attribute__((visibility("default")))
#define EXPORTED PYTHON
#endif

using Py_ssize_t = std::ptrdiff_t;

struct PyObject {
  Py_ssize_t references;
  void* type;
};

struct PyMethodDef {
  const char* name;
  PyObject* (*function)(PyObject* self, PyObject* const* arguments, Py_ssize_t count);
  int flags = 0x80;  // METH_FASTCALL
  const char* doc = nullptr;
};

struct PyModuleDef {
  PyObject head;
  void* init;
  Py_ssize_t index;
  PyObject* copy;
  const char *name, *doc;
  Py_ssize_t state_size;
  PyMethodDef* methods;
  void *slots, *traverse, *clear, *free;
};

struct Py_buffer {
  void* start;
  PyObject* owner;
  Py_ssize_t length, item_size;
  int is_read_only, dimensions;
  char* format;
  Py_ssize_t *shape, *strides, *suboffsets;
  void* internal;
};

constexpr int kPythonAbiVersion = 3, kPyBufStrides = 0x18;

PYTHON PyObject _Py_NoneStruct;
PYTHON PyObject* PyExc_MemoryError;
PYTHON PyObject* PyExc_RuntimeError;
PYTHON PyObject* PyExc_ValueError;

PYTHON void Py_IncRef(PyObject*);
PYTHON void Py_DecRef(PyObject*);
PYTHON void PyBuffer_Release(Py_buffer*);
PYTHON void* PyCapsule_GetPointer(PyObject*, const char* name);
PYTHON PyObject* PyCapsule_New(void*, const char* name, void (*destroy)(PyObject*));
PYTHON PyObject* PyDict_New();
PYTHON int PyDict_SetItemString(PyObject*, const char* key, PyObject* value);
PYTHON PyObject* PyErr_Occurred();
PYTHON void PyErr_SetString(PyObject* type, const char* message);
PYTHON void PyEval_RestoreThread(void* state);
PYTHON void* PyEval_SaveThread();
PYTHON double PyFloat_AsDouble(PyObject*);
PYTHON long long PyLong_AsLongLong(PyObject*);
PYTHON void* PyLong_AsVoidPtr(PyObject*);
PYTHON int PyModule_AddFunctions(PyObject*, PyMethodDef*);
PYTHON int PyModule_AddObjectRef(PyObject*, const char* name, PyObject* value);
PYTHON PyObject* PyModule_Create2(PyModuleDef*, int abi_version);
PYTHON PyObject* PyModule_New(const char* name);
PYTHON PyObject* PyObject_CallMethodObjArgs(PyObject*, PyObject* name, ...);
PYTHON PyObject* PyObject_CallObject(PyObject*, PyObject* arguments);
PYTHON int PyObject_CheckBuffer(PyObject*);
PYTHON int PyObject_GetBuffer(PyObject*, Py_buffer*, int flags);
PYTHON PyObject* PySequence_GetItem(PyObject*, Py_ssize_t);
PYTHON PyObject* PyUnicode_InternFromString(const char*);
