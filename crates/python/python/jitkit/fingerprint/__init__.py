"""Fingerprints of Python code and values, for compilers that read them. No public interface.

It knows no compiler and keeps no global state: a host makes its `Rules` and adds to them.

    plain      numbers and text, encoded exactly
    code       what a piece of code does, and what it looks up
    origin     which objects a version number stands for
    lookups    repeating the lookups of a piece of code
    graph      the walk from some objects to what they reach
    values     the rules for Python's and NumPy's kinds of object
    impure     what a running function can ask that no later run can repeat
    watcher    which foreign code runs, and what it reads from outside the process
"""
