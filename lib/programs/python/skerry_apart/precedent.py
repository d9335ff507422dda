"""What the starting program does, which the user wrote, and which a candidate may therefore do to the evaluator too."""
from __future__ import annotations

import ast

from . import START

MUTATORS = {'append', 'extend', 'insert', 'pop', 'popleft', 'remove', 'clear', 'sort', 'reverse', 'update', 'add',
            'discard', 'setdefault', 'fill'}


def root_of(node: ast.AST | None) -> str | None:
    while isinstance(node, (ast.Subscript, ast.Attribute)):
        node = node.value
    return getattr(node, 'id', None)


def answers_in_place(function: ast.FunctionDef) -> bool:
    """Whether it changes an argument that it does not also return."""
    changed, others = set(), {'self'}
    for node in ast.walk(function):
        if isinstance(node, ast.Subscript) and not isinstance(node.ctx, ast.Load):
            changed.add(root_of(node))
        elif isinstance(node, ast.Call) and getattr(node.func, 'attr', None) in MUTATORS:
            changed.add(root_of(node.func))
        elif isinstance(node, ast.AugAssign):
            changed.add(root_of(node.target))
        elif isinstance(node, ast.Return):
            others.add(root_of(node.value))
        elif isinstance(node, ast.Assign):
            others.update(target.id for target in node.targets if isinstance(target, ast.Name))
    return any(argument.arg in changed - others for argument in function.args.args)


try:
    with open(START, 'rb') as file:
        NODES = list(ast.walk(ast.parse(file.read())))
except SyntaxError:
    NODES = []

DEFINED = {node.name for node in NODES if isinstance(node, (ast.FunctionDef, ast.ClassDef))}
IN_PLACE = {node.name for node in NODES if isinstance(node, ast.FunctionDef) and answers_in_place(node)}
ATTRIBUTES = [node for node in NODES if isinstance(node, ast.Attribute) and root_of(node) != 'self']
READ = {node.attr for node in ATTRIBUTES if not node.attr.startswith('__')}
ASSIGNED = {node.attr for node in ATTRIBUTES if isinstance(node.ctx, ast.Store)}
IMPORTED = ({node.module for node in NODES if isinstance(node, ast.ImportFrom)}
            | {node.name for node in NODES if isinstance(node, ast.alias)})
TOP = NODES[0].body if NODES else []
IMPORTS = ast.Module([node for node in TOP if isinstance(node, (ast.Import, ast.ImportFrom))], [])
# The names that it offers to the evaluator, and those that it expects from the evaluator.
OFFERED = DEFINED | {target.id for node in TOP if isinstance(node, ast.Assign) for target in node.targets if isinstance(target, ast.Name)}
EXPECTED = ({node.id for node in NODES if isinstance(node, ast.Name)} - DEFINED
            - {node.id for node in NODES if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)}
            - {node.arg for node in NODES if isinstance(node, ast.arg)})
