"""Every small change to a module that a test should notice.

mutmut leaves decorated functions alone, and most rules are decorated, so the mutants are made here.
"""

import ast
import copy
import hashlib
import inspect
import sys
from dataclasses import dataclass
from pathlib import Path

COMPARISONS = {
    ast.Eq: [ast.NotEq],
    ast.NotEq: [ast.Eq],
    ast.Lt: [ast.LtE, ast.GtE],
    ast.LtE: [ast.Lt, ast.Gt],
    ast.Gt: [ast.GtE, ast.LtE],
    ast.GtE: [ast.Gt, ast.Lt],
    ast.Is: [ast.IsNot],
    ast.IsNot: [ast.Is],
    ast.In: [ast.NotIn],
    ast.NotIn: [ast.In],
}
ARITHMETIC = {ast.Add: ast.Sub, ast.Sub: ast.Add, ast.Mult: ast.Div, ast.Div: ast.Mult, ast.BitOr: ast.BitAnd}
CALLS = {"any": "all", "all": "any", "min": "max", "max": "min", "reversed": "list"}


def _changed(node, **fields):
    other = copy.copy(node)
    for name, value in fields.items():
        setattr(other, name, value)
    return other


def _without_each(node, field):
    items = getattr(node, field)
    return [_changed(node, **{field: items[:place] + items[place + 1 :]}) for place in range(len(items))]


def replacements(node):
    """What one node can become."""
    match node:
        case ast.Compare(ops=ops):
            for place, op in enumerate(ops):
                yield from (
                    _changed(node, ops=[*ops[:place], new(), *ops[place + 1 :]]) for new in COMPARISONS[type(op)]
                )
        case ast.BoolOp(op=op):
            yield _changed(node, op=ast.Or() if isinstance(op, ast.And) else ast.And())
        case ast.UnaryOp(op=ast.Not(), operand=operand):
            yield operand
        case ast.BinOp(op=op) | ast.AugAssign(op=op) if type(op) in ARITHMETIC:
            yield _changed(node, op=ARITHMETIC[type(op)]())
        case ast.Constant(value=bool(value)):
            yield ast.Constant(not value)
        case ast.Constant(value=int(value) | float(value)):
            yield ast.Constant(value + 1)
        case ast.Call(func=ast.Name(id=name)) if name in CALLS:
            yield _changed(node, func=ast.Name(CALLS[name], ast.Load()))
        case ast.If() | ast.IfExp():
            yield from (_changed(node, test=ast.Constant(value)) for value in (True, False))
        case ast.comprehension():
            yield from _without_each(node, "ifs")
        case ast.Set(elts=[_, _, *_]) | ast.List(elts=[_, _, *_], ctx=ast.Load()):
            yield from _without_each(node, "elts")
        case ast.Expr(value=ast.Call() | ast.Yield()):
            yield ast.Pass()
        case ast.Continue():
            yield ast.Break()


def _places(parent):
    """Each node under this one, with the means to put another in its place. Annotations do nothing, and are left."""
    for field, value in ast.iter_fields(parent):
        if field in ("annotation", "returns", "decorator_list") or (field, type(parent)) == ("args", ast.FunctionDef):
            continue
        for place, child in enumerate(value) if isinstance(value, list) else [(None, value)]:
            if isinstance(child, ast.AST):
                yield child, parent, field, place
                yield from _places(child)


def _put(parent, field, place, node):
    if place is None:
        setattr(parent, field, node)
    else:
        getattr(parent, field)[place] = node


@dataclass
class Mutant:
    module: object
    owner: str  # the class, if it is in a method
    definition: ast.stmt  # the function or constant
    where: tuple
    old: ast.AST
    new: ast.AST
    key: str

    @property
    def is_constant(self):
        return isinstance(self.definition, ast.Assign)

    @property
    def line(self):
        return (self.old.iter if isinstance(self.old, ast.comprehension) else self.old).lineno

    @property
    def lines(self):
        """Those of the statement that it is in."""
        statements = [each for each in ast.walk(self.definition) if isinstance(each, ast.stmt)]
        inner = [each for each in statements if each.lineno <= self.line <= each.end_lineno][-1]
        return range(inner.lineno, (inner.body[0].lineno - 1 if hasattr(inner, "body") else inner.end_lineno) + 1)

    def __str__(self):
        old, new = (ast.unparse(each).strip().partition("\n")[0] for each in (self.old, self.new))
        return f"{self.module.__name__.removeprefix('supervisor.rules.')}:{self.line}: {old}  →  {new}"

    def apply(self):
        """Change the running program. There is no way back, so this is for a forked process."""
        _put(*self.where, self.new)
        if not self.is_constant:
            self.definition.decorator_list = []
        made = {}
        tree = ast.fix_missing_locations(ast.Module([self.definition], []))
        exec(compile(tree, self.module.__file__, "exec"), vars(self.module), made)
        ((name, value),) = made.items()
        old = inspect.getattr_static(getattr(self.module, self.owner) if self.owner else self.module, name)
        if not self.is_constant:
            inspect.unwrap(getattr(old, "fget", old)).__code__ = value.__code__
            return
        for module_name, module in list(sys.modules.items()):
            if module_name.startswith("supervisor.") and vars(module).get(name) is old:
                setattr(module, name, value)


def mutants_of(module):
    tree = ast.parse(Path(module.__file__).read_text())
    definitions = [("", each) for each in tree.body if isinstance(each, ast.FunctionDef)]
    named = (each for each in tree.body if isinstance(each, ast.Assign) and isinstance(each.targets[0], ast.Name))
    definitions += [("", each) for each in named if each.targets[0].id.isupper()]
    for owner in (each for each in tree.body if isinstance(each, ast.ClassDef)):
        definitions += [(owner.name, each) for each in owner.body if isinstance(each, ast.FunctionDef)]
    for owner, definition in definitions:
        source = ast.unparse(definition)
        changes = [(where, old, new) for old, *where in _places(definition) for new in replacements(old)]
        for number, (where, old, new) in enumerate(changes):
            key = hashlib.sha256(f"{module.__name__} {number} {source}".encode()).hexdigest()[:16]
            yield Mutant(module, owner, definition, tuple(where), old, new, key)
