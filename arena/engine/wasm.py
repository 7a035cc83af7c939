"""The WebAssembly target: rules, with the arrays that they work on, as one module.

Every array is given a fixed address, so an exported function takes only a few integers, and all
shapes are constants. LLVM's object file for wasm32 is already a module whose own constants start at
address 0. So no linker is needed: `assemble` only gives it a memory, a stack and the arrays.

    | constants ->      <- stack | arrays ...
    0                       FIRST_ARRAY
"""

import hashlib
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from llvmlite import binding, ir

from arena.arrays import Array
from arena.engine import compat
from arena.engine.cache import KernelCache
from arena.engine.diagnosis import diagnose, report_of
from arena.engine.layout import CACHE_LINE
from arena.engine.linker import Linked
from arena.errors import ArenaError, CompileError

TRIPLE, FEATURES = "wasm32-unknown-unknown", "+simd128,+bulk-memory,+nontrapping-fptoint"
PAGE, FIRST_ARRAY, MAX_BYTES = 1 << 16, 1 << 24, 1 << 31
RAISED = -1  # what an export returns if a rule raised an exception
# The C library's functions that a host must give, each also with an `f` for float32.
MATHS = (
    "acos|acosh|asin|asinh|atan|atan2|atanh|cbrt|cos|cosh|exp|exp2|expm1|fmax|fmin|fmod|hypot|"
    "ldexp|log|log10|log1p|log2|pow|round|sin|sinh|tan|tanh"
)
CUSTOM, IMPORT, TABLE, MEMORY, GLOBAL, EXPORT, DATA, DATA_COUNT = 0, 2, 4, 5, 6, 7, 11, 12
DYNAMIC = "numba.dynamic.globals"
INT32, INT64 = ir.IntType(32), ir.IntType(64)


class Call(NamedTuple):
    """A rule, and its last arguments: arrays, numbers and tuples of those, nested at will."""

    rule: Callable[..., Any]
    arguments: tuple[Any, ...]


class Export(NamedTuple):
    """A function of `arity` 64-bit integers, which are the first arguments of its `call`.

    If there are `branches`, the integer that the call returns says which of them runs next.
    """

    arity: int
    call: Call
    branches: Sequence[Call] = ()


class Memory:
    """Gives arrays their addresses. Views of one array share it, and so do equal constants."""

    def __init__(self) -> None:
        self.end, self.contents = FIRST_ARRAY, dict[int, bytes]()
        self._starts: dict[Any, int] = {}
        self._owners: list[Array] = []  # kept alive, since their ids are keys

    def address_of(self, array: Array) -> int:
        """Return where an array's first item lies."""
        owner = array
        while isinstance(owner.base, np.ndarray):
            owner = owner.base
        if id(owner) not in self._starts:
            self._owners.append(owner)
            self._starts[id(owner)] = self._place(owner)
        return int(self._starts[id(owner)] + array.ctypes.data - owner.ctypes.data)

    def _place(self, owner: Array) -> int:
        raw = owner.reshape(-1, order="A").view(np.uint8)
        content = raw.tobytes() if raw.any() else None
        if content in self._starts:
            return self._starts[content]
        start, self.end = self.end, self.end + -(-len(raw) // CACHE_LINE) * CACHE_LINE
        if self.end > MAX_BYTES:
            raise ArenaError("It needs over 2 GiB, which a page cannot have. Lower `simulations`.")
        if content:
            self.contents[start], self._starts[content] = content, start
        return start

    def described(self, value: Any) -> Any:
        """Return all about an argument that its machine code depends on."""
        if isinstance(value, tuple):
            return list(map(self.described, value))
        if isinstance(value, np.ndarray):
            return self.address_of(value), value.dtype, value.shape, value.strides
        return value


def object_code(exports: Mapping[str, Export], memory: Memory) -> bytes:
    """Compile the exports, and place their arrays in `memory`. The result is cached."""
    calls = [call for each in exports.values() for call in (each.call, *each.branches)]
    rules = {call.rule: Linked(call.rule) for call in calls}
    if any(each.python_calls for each in rules.values()):
        raise ArenaError("It calls back into Python, which WebAssembly cannot.")
    key = [(rules[call.rule].fingerprint, memory.described(call.arguments)) for call in calls]
    cache = KernelCache(hashlib.sha256(Path(__file__).read_bytes()).hexdigest())
    if not (code := cache.read((list(exports), key))):
        try:
            code = _compile(exports, rules, memory)
        except Exception as error:
            if not (report := compat.compiler_report(error)):
                raise
            raise CompileError(report_of([diagnose(report)])) from error
        cache.write((list(exports), key), code)
    return code


def _compile(exports: Mapping[str, Export], rules: Mapping[Any, Linked], memory: Memory) -> bytes:
    entries, callees = ir.Module(), dict[str, Any]()

    def emit(builder: Any, call: Call, given: Sequence[Any]) -> Any:
        compiled = rules[call.rule].compile(compat.jit_portable)
        made = compat.emit_call(builder, compiled, (*given, *call.arguments), memory.address_of)
        callees[made.symbol] = made.library
        with builder.if_then(made.failed, likely=False):
            builder.ret(INT32(RAISED))
        return builder.trunc(made.result, INT32) if made.result.type == INT64 else INT32(0)

    for name, export in exports.items():
        function = ir.Function(entries, ir.FunctionType(INT32, [INT64] * export.arity), name)
        set.add(function.attributes, f'"wasm-export-name"="{name}"')  # llvmlite does not know it
        builder = ir.IRBuilder(function.append_basic_block())
        result = emit(builder, export.call, function.args)
        switch = builder.switch(result, otherwise := function.append_basic_block())
        for index, branch in enumerate(export.branches):
            switch.add_case(INT32(index), block := function.append_basic_block())
            builder.position_at_end(block)
            builder.ret(emit(builder, branch, ()))
        builder.position_at_end(otherwise)
        builder.ret(result)
    return _optimised(_whole(entries, callees), keep=list(exports))


def _whole(entries: Any, callees: Mapping[str, Any]) -> str:
    """Return one module's text. Each callee stays a function, which its branches then share."""
    module = binding.parse_assembly(str(entries))
    for library in callees.values():
        part = compat.module_of(library)
        module.triple, module.data_layout = part.triple, part.data_layout
        module.link_in(part)
    lines = str(module).splitlines()
    for number, line in enumerate(lines):
        if line.startswith("define") and line.split("@")[1].split("(")[0].strip('"') in callees:
            lines[number] = re.sub(r"( #\d+)? \{$", " noinline {", line)
    return "\n".join(line for line in lines if not line.startswith("target "))


def _optimised(text: str, keep: Sequence[str]) -> bytes:
    binding.initialize_all_targets()
    binding.initialize_all_asmprinters()
    target = binding.Target.from_triple(TRIPLE)
    machine = target.create_target_machine(features=FEATURES, opt=2, codemodel="default")
    head = f'target triple = "{TRIPLE}"\ntarget datalayout = "{machine.target_data}"\n'
    # Numba refers to a large table by its address in this process. Only those that are read stay.
    text = re.sub(rf"(?m)^(@{DYNAMIC}\S*) = .*", r"\1 = external global ptr", text)
    module = binding.parse_assembly(head + text.replace(" = common ", " = internal "))
    for symbol in (*module.functions, *module.global_variables):
        if not (symbol.is_declaration or symbol.name in keep or symbol.name.startswith("llvm.")):
            symbol.linkage = binding.Linkage.internal
    passes = binding.create_pass_builder(machine, binding.create_pipeline_tuning_options(2))
    passes.getModulePassManager().run(module, passes)
    if any(each.name.startswith(DYNAMIC) for each in module.global_variables):
        raise ArenaError("Its rules use a table of over a megabyte, which cannot be exported.")
    return bytes(machine.emit_object(module))


def assemble(code: bytes, memory: Memory, notes: Mapping[str, bytes]) -> bytes:
    """Return a module that imports nothing but maths, with `notes` as its custom sections."""
    sections = dict(_sections(code))
    imports, has_table = _function_imports(sections[IMPORT])
    sections[IMPORT] = _vector(imports)
    if has_table:
        sections[TABLE] = _vector([b"\x70\0" + _unsigned(1 << 10)])
    sections[MEMORY] = _vector([b"\0" + _unsigned(-(-memory.end // PAGE))])
    sections[GLOBAL] = _vector([b"\x7f\1" + _constant(FIRST_ARRAY)])  # the stack pointer
    sections[EXPORT] = _extended(sections[EXPORT], [_sized(b"memory") + b"\2\0"])
    segments = [
        b"\0" + _constant(start + run.start()) + _sized(run[0])
        for start, content in memory.contents.items()
        for run in re.finditer(rb"[^\0]+(?>\0{1,32}[^\0]+)*+", content)  # zeros need no bytes
    ]
    sections[DATA] = _extended(sections.get(DATA, b"\0"), segments)
    parts = [(kind, sections[kind]) for kind in sorted(sections.keys() - {CUSTOM, DATA_COUNT})]
    parts += [(CUSTOM, _sized(name.encode()) + note) for name, note in notes.items()]
    return code[:8] + b"".join(bytes([kind]) + _sized(body) for kind, body in parts)


def _function_imports(section: bytes) -> tuple[list[bytes], bool]:
    """Return the entries that import functions, and whether another imports a table."""
    (count, at), functions, has_table = _read(section, 0), [], False
    for _ in range(count):
        start, at = at, sum(_read(section, at))  # past the name of the module
        length, at = _read(section, at)
        name, kind, at = section[at : at + length].decode(), section[at + length], at + length + 1
        for _ in range((1, 3, 2, 2)[kind]):  # the numbers of a function, table, memory or global
            at = _read(section, at)[1]
        has_table |= kind == 1
        if kind == 0:
            if not re.fullmatch(f"({MATHS})f?", name):
                raise ArenaError(f"Its rules need `{name}`, which WebAssembly does not have.")
            functions.append(section[start:at])
    return functions, has_table


def _sections(code: bytes) -> Iterator[tuple[int, bytes]]:
    at = 8  # past the magic number and the version
    while at < len(code):
        size, start = _read(code, at + 1)
        yield code[at], code[start : start + size]
        at = start + size


def _read(data: bytes, at: int) -> tuple[int, int]:
    """Return the LEB128 number at an offset, and the offset after it."""
    end = next(index for index in range(at, len(data)) if data[index] < 0x80) + 1
    return sum((byte & 0x7F) << 7 * place for place, byte in enumerate(data[at:end])), end


def _unsigned(number: int) -> bytes:
    """Return a number below 2**31 as LEB128, in the five bytes that suit a signed one too."""
    return bytes(number >> 7 * place & 0x7F | 0x80 * (place < 4) for place in range(5))


def _constant(number: int) -> bytes:
    return b"\x41" + _unsigned(number) + b"\x0b"


def _sized(data: bytes) -> bytes:
    return _unsigned(len(data)) + data


def _vector(items: Sequence[bytes]) -> bytes:
    return _extended(b"\0", items)


def _extended(vector: bytes, items: Sequence[bytes]) -> bytes:
    count, start = _read(vector, 0)
    return _unsigned(count + len(items)) + vector[start:] + b"".join(items)
