"""A value learner: a sparse network that learns from its own minimax searches.

It follows Athénan (Cohen-Solal and Cazenave, 2023), with a network like NNUE (Nasu, 2018). The
search itself is `arena.BestFirstSearch`. Read the files in this order:

    config.py    the settings
    agent.py     the class that the registry offers as `value`
    features.py  how an observation becomes a few rows of the network's tables
    network.py   the network, as rules that update it from a position to its children
    learner.py   the training loop, the policy that explores, and the value targets
    fitting.py   the network's gradient, and the optimiser that shares it among related weights
    vectors.py   the SIMD operations that the network needs
"""
