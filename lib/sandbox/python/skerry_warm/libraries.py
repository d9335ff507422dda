"""Imports the installed libraries that a file of the task begins with, and runs none of the task's own code."""
from __future__ import annotations

import ast
import os
import sys
from importlib.machinery import PathFinder
from typing import Iterator

from . import TASK, is_within

# A statement that names one of these may change what a later import does.
SETTINGS = {'environ', 'putenv', 'chdir', 'modules', 'meta_path', 'addsitedir', 'setrlimit'}


def changes_imports(statement: ast.stmt) -> bool:
    for node in ast.walk(statement):
        name = getattr(node, 'attr', None) or getattr(node, 'id', None)
        if name in SETTINGS or (name == 'path' and getattr(getattr(node, 'value', None), 'id', None) == 'sys'):
            return True
    return False


def imports_in(statements: list[ast.stmt]) -> Iterator[tuple[str, list[str]] | None]:
    """Each module with the names taken from it, and None where importing ahead must stop."""
    for statement in statements:
        if isinstance(statement, ast.Import):
            yield from ((each.name, []) for each in statement.names)
        elif isinstance(statement, ast.ImportFrom):
            if statement.level == 0:
                yield statement.module, [each.name for each in statement.names if each.name != '*']
        elif isinstance(statement, ast.Try):
            yield from imports_in(statement.body)
            if changes_imports(statement):
                yield None
        elif not isinstance(statement, (ast.FunctionDef, ast.ClassDef)) and changes_imports(statement):
            yield None


def preload(path: str, visited: set[str]) -> bool:
    """Follows the task's own modules, but for those in `visited`. Gives whether later imports may be made too."""
    if path in visited or not path.endswith('.py'):
        return True
    visited.add(path)
    try:
        with open(path, 'rb') as file:
            statements = ast.parse(file.read()).body
    except (OSError, SyntaxError, ValueError):
        return False
    for found in imports_in(statements):
        if found is None:
            return False
        name, members = found
        own = PathFinder.find_spec(name.partition('.')[0], [folder for folder in sys.path if is_within(folder, TASK)])
        if own is None:
            try:
                __import__(name, fromlist=members)
            except ImportError:
                pass
            continue
        stem = os.path.join(os.path.dirname(next(iter(own.submodule_search_locations or [own.origin]))), *name.split('.'))
        files = [own.origin or '', stem + '.py', *(os.path.join(stem, each + '.py') for each in ['__init__', *members])]
        if not all(preload(file, visited) for file in files if os.path.isfile(file)):
            return False
    return True
