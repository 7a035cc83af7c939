"""A position in words, for players that read."""

import numpy as np

from arena.arrays import Array
from arena.contracts.environment import Environment
from arena.contracts.view import Scene, own_view
from arena.engine.environment import CompiledEnvironment


def narrate(env: Environment, slots: Array, seats: Array) -> list[str]:
    """Return what each seat may know: its view's text or, without one, its observation."""
    view = own_view(env.game) if isinstance(env, CompiledEnvironment) else None
    texts = []
    for slot, seat in zip(slots.tolist(), seats.tolist(), strict=True):
        text: Array | str | None = None
        if view:
            acting = tuple(np.flatnonzero(env.acting[slot]).tolist())
            text = view.text(Scene(state=env.state(slot), viewer=seat, acting=acting))
        elif not env.spec.hidden_information:  # a foreign game's own frame may show secrets
            text = env.frame_for(slot, seat)
        if not isinstance(text, str):
            seen = env.observations[slot, seat]
            parts = {name: seen[name] if seen.dtype.names else seen for name in env.spec.observed}
            text = "\n".join(f"{name}: {part.tolist()}" for name, part in parts.items())
        texts.append(text)
    return texts
