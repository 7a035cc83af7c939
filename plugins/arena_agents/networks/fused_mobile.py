"""A `MobileNet` on a CPU, as the steps of `programs`, at several times the speed of torch."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from arena import Array, Device
from arena_agents.networks import programs
from arena_agents.networks.mobile import BIASED, MobileNet, Weights
from arena_agents.networks.network import Network
from arena_agents.networks.products import BLOCK_ROWS
from arena_agents.networks.programs import RELU, RELU_GRADIENT, TAPS, Batch, Geometry, Memory


class FusedMobileNet(Network):
    """Runs a `MobileNet` by a kernel on a CPU, and by torch on a GPU.

    The backward pass works each position's activations out again. That takes no longer than to read
    a whole batch's from main memory would.
    """

    module: MobileNet

    def __init__(self, module: MobileNet) -> None:
        super().__init__(module)
        self._geometry, self._threads = _geometry(module), 0

    def matrices(self, vector: Tensor) -> list[Tensor]:
        stacks = (view if view.dim() == 3 else view[None] for view in self.views(vector))
        return [matrix for stack in stacks for matrix in stack]

    def predict(self, features: Array) -> Array:
        self.move_to(Device.of(features))
        if self.device.is_gpu:
            return super().predict(features)
        self._load_weights()
        outputs = np.empty((len(features), len(self._geometry.sources)), np.float32)
        self._run(self._predicting, features, outputs)
        return outputs

    def forward(self, features: Array, rows: Array) -> Array:
        if Device.of(features).is_gpu:
            return super().forward(features, rows)
        self._features = features.take(rows, axis=0)
        return self.predict(self._features)

    def backward(self, grads: Array) -> Tensor:
        if self.device.is_gpu:
            return super().backward(grads)
        self._load_weights()
        for target, source in zip(self._transposed, self._unbiased, strict=True):
            target[...] = source.swapaxes(-1, -2)
        self._gradients.fill(0)
        self._run(self._training, self._features, grads)
        return torch.from_numpy(self._gradients.sum(axis=0))

    def _run(self, steps: Array, features: Array, outputs: Array) -> None:
        batch = Batch(np.ascontiguousarray(features), np.ascontiguousarray(outputs))
        programs.run_steps(self._threads, steps, self._memory.array, self._geometry, batch)

    def _load_weights(self) -> None:
        if self._threads != torch.get_num_threads():
            self._threads = torch.get_num_threads()
            self._plan(counted := Memory())
            self._plan(Memory(counted.used))
        self._vector[:] = self.vector.numpy()

    def _plan(self, memory: Memory) -> None:
        """Lay out the memory, and write each thread's steps."""
        self._memory, self._vector = memory, memory.take(len(self.vector))
        self._gradients = memory.take(self._threads, len(self.vector))
        weights = self._split(self._vector)
        named = weights._asdict().items()
        self._unbiased = [each[..., :-1, :] if name in BIASED else each for name, each in named]
        self._transposed = Weights(
            *(memory.take(*each.swapaxes(-1, -2).shape) for each in self._unbiased)
        )
        predicting, training = [], []
        for gradient in self._gradients:
            predicting.append(_Pass(memory, weights, keep=False).predict())
            training.append(
                _Pass(memory, weights, keep=True).train(self._transposed, self._split(gradient))
            )
        memory.take(BLOCK_ROWS, max(max(each.shape[-2:]) for each in weights))  # products read on
        self._predicting, self._training = (
            np.array(s, programs.STEP) for s in (predicting, training)
        )

    def _split(self, vector: Array) -> Weights:
        return Weights(*(view.numpy() for view in self.views(torch.from_numpy(vector))))


class _Pass:
    """Writes one thread's steps. Unless it must `keep` them, blocks share their activations."""

    def __init__(self, memory: Memory, weights: Weights, *, keep: bool) -> None:
        self._memory, self._weights, self._steps = memory, weights, list[Any]()
        (blocks, wide, narrow), cells = weights.project.shape, len(weights.places)

        def for_each_block(rows: int, columns: int) -> list[Array]:
            if keep:
                return [memory.activation(rows, columns) for _ in range(blocks + 1)]
            return [memory.activation(rows, columns)] * (blocks + 1)

        self._trunk, self._wide = for_each_block(cells, narrow), for_each_block(cells, wide)
        self._mixed, self._mean = for_each_block(cells, wide), for_each_block(1, wide)
        self._others = memory.activation(1, len(weights.others) - 1)
        self._shift, self._hidden = memory.activation(1, narrow), memory.activation(1, wide)
        # `Geometry.sources` counts on these two lying side by side.
        self._cell_head = memory.activation(cells, weights.cell_head.shape[1])
        self._last = memory.activation(1, weights.last.shape[1])
        self._run_trunk()

    def predict(self) -> list[Any]:
        """Return the steps from a position to its outputs."""
        self._dense(self._cell_head, self._wide[-1], self._weights.cell_head)
        self._dense(self._last, self._hidden, self._weights.last)
        self._add(programs.GATHER, out=self._cell_head)
        return self._steps

    def train(self, transposed: Weights, gradients: Weights) -> list[Any]:
        """Return the steps that add a position's gradient. Gradients overwrite the activations."""
        hidden, mean, wide = self._hidden, self._mean[-1], self._wide[-1]
        self._add(programs.SCATTER, out=self._cell_head)
        self._add_gradient(gradients.last, hidden, self._last)
        self._product(hidden, self._last, transposed.last, gate=RELU_GRADIENT)
        self._back_to_mean(mean, hidden, transposed.hidden, gradients.hidden)
        self._add_gradient(gradients.cell_head, wide, self._cell_head)
        self._product(wide, self._cell_head, transposed.cell_head, bias=mean, gate=RELU_GRADIENT)

        grads = self._trunk[-1]
        self._add_gradient(gradients.expand[-1], grads, wide)
        self._product(grads, wide, transposed.expand[-1])
        for block in reversed(range(len(gradients.mix))):
            wide, mixed, mean = self._wide[block], self._mixed[block], self._mean[block]
            self._add(programs.SUM, out=self._shift, left=grads)
            self._back_to_mean(mean, self._shift, transposed.pool[block], gradients.pool[block])
            self._add_gradient(gradients.project[block], mixed, grads)
            self._product(mixed, grads, transposed.project[block], bias=mean, gate=RELU_GRADIENT)
            taps, bias = np.split(gradients.mix[block], [TAPS])
            self._add(programs.MIX_GRADIENT, out=taps, left=wide, right=mixed)
            self._add(programs.SUM, out=bias, left=mixed, addend=bias)
            mirrored = self._weights.mix[block, TAPS - 1 :: -1]
            self._add(programs.MIX, out=wide, left=mixed, right=mirrored, gate=RELU_GRADIENT)
            self._add_gradient(gradients.expand[block], self._trunk[block], wide)
            self._product(grads, wide, transposed.expand[block], addend=grads)

        self._add(programs.STEM_GRADIENT, out=gradients.stem, right=grads)
        self._add(programs.ADD, out=gradients.places, left=grads, addend=gradients.places)
        self._add(programs.SUM, out=self._shift, left=grads)
        self._add_gradient(gradients.others, self._others, self._shift)
        return self._steps

    def _run_trunk(self) -> None:
        weights, trunk, share = self._weights, self._trunk, 1 / len(self._trunk[0])
        self._add(programs.OTHERS, out=self._others)
        self._dense(self._shift, self._others, weights.others)
        self._add(programs.ADD, out=trunk[0], left=weights.places, bias=self._shift)
        self._add(programs.STEM, out=trunk[0], right=weights.stem)
        for block, (taps, project) in enumerate(zip(weights.mix, weights.project, strict=True)):
            wide, mixed, mean = self._wide[block], self._mixed[block], self._mean[block]
            self._dense(wide, trunk[block], weights.expand[block], gate=RELU)
            self._add(programs.MIX, out=mixed, left=wide, right=taps, bias=taps[-1:], gate=RELU)
            self._add(programs.SUM, out=mean, left=mixed, scale=share)
            self._dense(self._shift, mean, weights.pool[block])
            self._product(trunk[block + 1], mixed, project, bias=self._shift, addend=trunk[block])
        self._dense(self._wide[-1], trunk[-1], weights.expand[-1], gate=RELU)
        self._add(programs.SUM, out=self._mean[-1], left=self._wide[-1], scale=share)
        self._dense(self._hidden, self._mean[-1], weights.hidden, gate=RELU)

    def _add_gradient(self, gradient: Array, inputs: Array, grads: Array) -> None:
        """Add `inputs.T @ grads` to a matrix's gradient, and the sum of `grads` to any bias's."""
        matrix, bias = np.split(gradient, [inputs.shape[1]])
        self._product(matrix, inputs.T, grads, addend=matrix)
        if len(bias):
            self._add(programs.SUM, out=bias, left=grads, addend=bias)

    def _back_to_mean(self, mean: Array, grads: Array, transposed: Array, gradient: Array) -> None:
        """Go back through a layer that read `mean`, and leave there each cell's gradient."""
        self._add_gradient(gradient, mean, grads)
        self._product(mean, grads, transposed)
        self._add(programs.SUM, out=mean, left=mean, scale=1 / len(self._trunk[0]))

    def _dense(self, out: Array, inputs: Array, matrix: Array, **more: Any) -> None:
        self._product(out, inputs, matrix, bias=matrix[-1:], **more)

    def _product(self, out: Array, left: Array, right: Array, **more: Any) -> None:
        self._add(programs.PRODUCT, out=out, left=left, right=right, **more)

    def _add(self, kind: int, **operands: Any) -> None:
        self._steps.append(self._memory.step(kind, **operands))


def _geometry(module: MobileNet) -> Geometry:
    board, each = module.board, Weights(*module.parameters()).cell_head.shape[1]
    grid = np.arange(board.cells).reshape(board.rows, board.columns)
    rimmed = np.pad(grid, 1, constant_values=board.cells)
    tables = Geometry(
        neighbours=np.lib.stride_tricks.sliding_window_view(rimmed, (3, 3)).reshape(-1, TAPS),
        planes=board.indices,
        others=np.setdiff1d(np.arange(board.indices.size + module.split.others), board.indices),
        sources=module.sources + each * (module.sources >= board.cells * each),  # the zeros' row
    )
    return Geometry(*(np.array(table, np.uint32, order="C") for table in tables))
