"""The built-in agents, in a folder each.

They share the modules beside those folders:

    config.py       the settings that all have
    agent.py        the base class that turns stored weights into a player
    learner.py      the base class that holds a network and its optimiser, and behaviour cloning
    policies.py     playing with a network
    distributions.py a policy's probabilities in torch, for losses that use autograd
    off_policy.py   the settings of the agents that have a replay buffer
    replay.py       and their training loop
    scaling.py      measuring a game's features, to standardise them
    boards.py       finding a game's board, and the cell of each action
    optimisers.py   Adam and SOAP
    distillation.py fitting one network to a mixture of them
    onnx_export.py  writing a network as ONNX
    networks/       the architectures, and the code that runs them
"""

from arena import Register, hookimpl

__all__: list[str] = []


@hookimpl
def register_agents(register: Register) -> None:
    register("ppo", "arena_agents.ppo.agent:PPO", "Proximal policy optimisation with masks")
    register("alphazero", "arena_agents.alphazero.agent:AlphaZero", "Learns from its own searches")
    register("loqa", "arena_agents.loqa.agent:LOQA", "PPO that steers its opponent to cooperate")
    register("nfsp", "arena_agents.nfsp.agent:NFSP", "Averages its own best responses")
    register("rnad", "arena_agents.rnad.agent:RNaD", "Regularised Nash dynamics")
    register("value", "arena_agents.value.agent:Value", "Learns values, and plays by minimax")
    register("dqn", "arena_agents.dqn.agent:DQN", "Double, duelling deep Q-learning")
    register("qmix", "arena_agents.qmix.agent:QMIX", "Q-learning for teams: QMIX or VDN")
    register("sac", "arena_agents.sac.agent:SAC", "Soft actor-critic, or DSAC-T")
    register("impala", "arena_agents.impala.agent:IMPALA", "An actor-critic with V-trace")
    register("ga", "arena_agents.ga.agent:GA", "A genetic algorithm on the weights")
