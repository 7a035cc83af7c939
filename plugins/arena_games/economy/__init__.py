"""Workers and a planner who taxes them, after the AI Economist (Zheng et al., 2022)."""
