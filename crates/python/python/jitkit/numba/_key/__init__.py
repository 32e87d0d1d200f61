"""What a compile depends on, as a key.

Everything that a function can reach (its globals, closure and callees, and the extensions that
are registered for any of them) is walked into a graph of content, whose nodes become the key's
named inputs. Numba also keeps what it has compiled, so the walk asks each node what it has frozen
that differs from the present, and that *drift* is an input too.

    bytecode     what a piece of code does, and what it looks up
    lookups      repeating those lookups
    origin       which objects a version number stands for
    registries   what has been registered with Numba
    extensions   the foreign part of that, by what it is reached through
    parts        the vocabulary of descriptions
    describe     an object in terms of others, by the rules in:
    values       for data
    code         for functions, classes and modules
    jitted       for Numba's own kinds
    graph        the walk, and its digests
    environment  versions, target and settings
    inheritance  the options that callees take from callers
    frozen       what each result that Numba keeps was built from
    drift        which of those differ from the present
    loops        what a compile adds to the ufuncs that it calls
    snapshot     all of it, for one compile
"""
