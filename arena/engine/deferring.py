"""Numba pipelines that leave a rule unoptimised until it has been inlined into a whole kernel.

Numba optimises each function, and makes machine code of it, together with all that it calls. Rules
nest deeply and are never called on their own, so that would do the same work many times over.
"""

from typing import Any
from unittest import mock

from llvmlite import binding
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler


class _InlinedLibrary(JITCodeLibrary):  # type: ignore[misc]
    _final_module: Any

    def get_function(self, name: str) -> Any:
        return self._get_module_for_linking().get_function(name)

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        # Callers link the real module. The machine gets only the variables that Numba writes to.
        self._finalized = True
        self._get_module_for_linking()
        variables = self._final_module.global_variables
        common = [str(each) for each in variables if each.linkage == binding.Linkage.common]
        self._final_module = binding.parse_assembly("\n".join(common))
        super()._finalize_final_module()


class InlinedCompiler(Compiler):  # type: ignore[misc]
    """For `pipeline_class`. What it compiles can be called only from other compiled code."""

    def compile_extra(self, function: Any) -> Any:
        """Compile a function into a library of the deferring kind."""
        self.state.library = _InlinedLibrary(self.state.targetctx.codegen(), function.__qualname__)
        return super().compile_extra(function)


class LoopCompiler(Compiler):  # type: ignore[misc]
    """For `pipeline_class`. Only the outermost of a parallel loop's four layers is optimised."""

    def compile_extra(self, function: Any) -> Any:
        """Compile a function, with deferring libraries for the layers within."""
        codegen = self.state.targetctx.codegen()
        usual = codegen.create_library

        def create_library(name: str) -> Any:
            return _InlinedLibrary(codegen, name) if "gufunc" in name.lower() else usual(name)

        with mock.patch.object(codegen, "create_library", create_library):
            return super().compile_extra(function)
