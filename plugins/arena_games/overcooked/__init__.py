"""Two cooks make onion soup, after Overcooked-AI (Carroll et al., 2019)."""
