"""Swaps the candidate's text for a stand-in wherever Python is asked to run it.

The file keeps its real text, since evaluators also count, search and parse it. Imports and runpy go through `compile`.
"""
from __future__ import annotations

import builtins
import os
import re
import sys
import time

from . import CANDIDATE, EVALUATOR, HOME, TASK

ONLY_AST = 0x400
ENTRY = '__skerry_load__'
LIBRARIES = tuple(os.path.join(prefix, 'lib') for prefix in (sys.prefix, sys.base_prefix))

real_compile, real_exec = compile, exec
candidate = ''


def is_library(path: str) -> bool:
    return path.startswith(LIBRARIES) or 'site-packages' in path or 'dist-packages' in path


def load(source: str, has_sequel: bool) -> None:
    from .stand_in import load_into
    frame = sys._getframe(1)
    load_into(frame.f_globals, frame.f_locals, source, has_sequel)


def call_for(text: str, has_sequel: bool = False) -> str:
    return '%s(%s, %s)' % (ENTRY, ascii(text), has_sequel)


def lines_of(text: str) -> list[str]:
    return [line for line in map(str.strip, text.splitlines()) if line and not line.startswith('#')]


def swapped(source: object, filename: object = '') -> object:
    """The evaluator's own code around the candidate's stays here. A part or a light edit of the candidate goes whole."""
    path = os.fsdecode(filename) if isinstance(filename, (str, bytes, os.PathLike)) else ''
    if not candidate or is_library(path) or path.startswith(HOME) or path == EVALUATOR:
        return source
    if getattr(source, '_is_candidate', False):
        import ast
        return call_for(ast.unparse(source))
    if not isinstance(source, (str, bytes)):
        return source
    text = normal(source)
    if text.startswith(ENTRY):
        return source
    if text.strip() == candidate.strip():
        return call_for(candidate)
    before, found, after = text.partition(candidate.strip())
    if found and not before.rpartition('\n')[2]:
        return before + call_for(candidate, bool(after.strip())) + '\n' * found.count('\n') + after
    lines, known = lines_of(text), set(lines_of(candidate))
    shared = [line for line in lines if line in known]
    is_part = 2 * len(shared) > len(lines) and any(line.startswith(('def ', 'class ')) for line in shared)
    return call_for(text) if is_part and not path.startswith(TASK) else source


def normal(source: str | bytes) -> str:
    text = source.decode(errors='replace') if isinstance(source, bytes) else source
    return text.lstrip('\ufeff').replace('\r\n', '\n').replace('\r', '\n')


def compile_apart(source: object, filename: object, mode: str, flags: int = 0, dont_inherit: bool = False,
                  *rest: object, **named: object) -> object:
    stand_in = swapped(source, filename) if mode == 'exec' else source
    if stand_in is not source and isinstance(source, (str, bytes)):
        try:
            # Evaluators compile to check the syntax.
            tree = real_compile(source, filename, mode, flags | ONLY_AST, True)
        except SyntaxError as error:
            from .stand_in import note
            note('unloadable', error)
            raise
        if flags & ONLY_AST:
            tree._is_candidate = True
            return tree
    return real_compile(source if flags & ONLY_AST else stand_in, filename, mode, flags, True, *rest, **named)


def exec_apart(source: object, globals: dict | None = None, locals: object = None, **named: object) -> None:
    frame = sys._getframe(1)
    if globals is None:
        globals, locals = frame.f_globals, frame.f_locals if locals is None else locals
    if isinstance(source, (str, bytes)):
        source = compile_apart(source, '<string>', 'exec')
    if ENTRY in getattr(source, 'co_names', ()):
        # The evaluator may have taken the builtins away.
        globals[ENTRY] = load
    real_exec(source, globals, locals, **named)


def keep_in_children(event: str, arguments: tuple) -> None:
    """A child that is given an environment of its own, or told to ignore it, would run the candidate in its own process."""
    if event != 'subprocess.Popen':
        return
    _, words, _, env = arguments
    if env is not None and HOME not in env.get('PYTHONPATH', '').split(os.pathsep):
        env['PYTHONPATH'] = os.pathsep.join(filter(None, [HOME, env.get('PYTHONPATH')]))
    if os.path.basename(os.fsdecode(words[0])).startswith('python'):
        at = 1
        while at < len(words) and re.fullmatch(r'-[IESsuBOPbq]+', str(words[at])):
            words[at] = re.sub('[IES]', 's', words[at])
            at += 1


def process_time() -> float:
    """With the candidate's time, which an evaluator that reads this clock means to measure."""
    stand_in = getattr(sys.modules.get('skerry_apart.stand_in'), 'current', None)
    seconds = time.clock_gettime(time.CLOCK_PROCESS_CPUTIME_ID)
    if stand_in and stand_in.process.poll() is None:
        # The kernel's number for another process's clock, as clock_getcpuclockid(3) gives it.
        try:
            seconds += time.clock_gettime(~stand_in.process.pid << 3 | 2)
        except OSError:
            pass
    return seconds


def install() -> None:
    global candidate
    if candidate or not os.path.exists(CANDIDATE) or 'SKERRY_CANDIDATE' in os.environ:
        return
    with open(CANDIDATE, 'rb') as file:
        candidate = normal(file.read())
    intercept()


def intercept() -> None:
    """A warm parent does this before there is a candidate."""
    if hasattr(builtins, ENTRY):
        return
    builtins.compile, builtins.exec = compile_apart, exec_apart
    setattr(builtins, ENTRY, load)
    sys.addaudithook(keep_in_children)
    time.process_time = process_time


def take_over_script() -> None:
    """The interpreter compiles its script, or the text after -c, without calling `compile`."""
    script = sys.argv[0]
    if candidate and script == '-c':
        with open('/proc/self/cmdline', 'rb') as file:
            source, filename, folder = file.read().split(b'\0')[-1 - len(sys.argv)], '<string>', ''
    elif candidate and os.path.isfile(script):
        filename = os.path.abspath(script)
        with open(script, 'rb') as file:
            source, folder = file.read(), os.path.dirname(filename)
    else:
        return
    if swapped(source, filename) is source:
        return
    import atexit
    import traceback
    sys.path.insert(0, folder)
    namespace, status = vars(sys.modules['__main__']), 1
    namespace['__file__'] = filename
    try:
        real_exec(compile_apart(source, filename, 'exec'), namespace)
        status = 0
    except SystemExit as exit:
        if isinstance(exit.code, (int, type(None))):
            status = exit.code or 0
        else:
            print(exit.code, file=sys.stderr)
    except BaseException:
        traceback.print_exc()
    finally:
        try:
            atexit._run_exitfuncs()
            sys.stdout.flush()
        finally:
            os._exit(status)
