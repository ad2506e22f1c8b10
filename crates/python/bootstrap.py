"""What lanedb starts Python with. Its standard input is a socket, whose first line has the sources of `gdb`."""

import sys

# The working folder may be the debugged program's, whose files must not stand in for the standard library's.
if sys.path and sys.path[0] == "":
    del sys.path[0]


def main() -> None:
    import importlib.machinery
    import json
    import os
    from types import ModuleType

    reader, writer = open(os.dup(0), "rb"), open(os.dup(0), "wb", closefd=False)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    sources = {"gdb" if name == "__init__" else "gdb." + name: text for name, text in json.loads(reader.readline())}

    class Importer:
        def find_spec(self, name: str, path: object = None, target: object = None) -> object:
            if name not in sources:
                return None
            return importlib.machinery.ModuleSpec(name, self, is_package=name == "gdb")  # type: ignore[arg-type]

        def create_module(self, spec: object) -> None:
            return None

        def exec_module(self, module: ModuleType) -> None:
            exec(compile(sources[module.__name__], f"<lanedb {module.__name__}>", "exec"), vars(module))

    sys.meta_path.insert(0, Importer())  # type: ignore[arg-type]
    del globals()["main"]
    importlib.import_module("gdb._serve").serve(reader, writer)


main()
